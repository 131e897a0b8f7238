"""Measures, data sets, peers and generated scenes, for `otd demo` and `otd evaluate`."""
