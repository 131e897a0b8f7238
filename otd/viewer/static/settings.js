// A logarithmic slider and a number field for each setting. An empty field is the default.

const SLIDER_STEPS = 100;

export class Setting {
  #value = null; // in the configuration
  #effectiveValue; // in the last frame; null is automatic

  constructor(element, onChange) {
    this.name = element.dataset.name;
    [this.slider, this.field] = element.querySelectorAll("input");
    this.low = +this.slider.dataset.low;
    this.ratio = this.slider.dataset.high / this.low;
    this.slider.max = SLIDER_STEPS;
    const setValue = (value) => {
      this.field.value = value ?? "";
      this.#value = value;
      this.isEdited = false;
      onChange(this.name, value);
    };
    this.slider.oninput = () => {
      setValue(+(this.low * this.ratio ** (this.slider.value / SLIDER_STEPS)).toPrecision(3));
    };
    this.field.oninput = () => (this.isEdited = true);
    this.field.onblur = () => (this.isEdited = false);
    this.field.onchange = () => setValue(this.field.value === "" ? null : this.field.valueAsNumber);
  }

  setValue(value) {
    this.#value = value;
    if (!this.isEdited && this.field.value !== `${value ?? ""}`) this.field.value = value ?? "";
    this.#moveSlider();
  }

  setEffectiveValue(value) {
    const rounded = value && +value.toPrecision(3);
    if (rounded === this.#effectiveValue) return;
    this.#effectiveValue = rounded;
    this.field.placeholder = rounded ?? "auto";
    this.#moveSlider();
  }

  #moveSlider() {
    const value = this.#value ?? this.#effectiveValue ?? this.low * Math.sqrt(this.ratio);
    const position = Math.log(Math.max(value, Number.EPSILON) / this.low) / Math.log(this.ratio);
    this.slider.value = SLIDER_STEPS * position;
    this.slider.ariaValueText = this.field.value || this.field.placeholder;
  }
}
