"""The page of `otd view`, which is a client of the events library.

session.py runs one source on a thread, and its sinks in preview.py and activity.py keep the
latest results. server.py serves static/, and connection.py sends the results to each browser.
"""
