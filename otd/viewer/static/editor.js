// Draws, moves and deletes shapes, with a mouse, a finger or the keyboard.

import { getElement, onButtonClick, setPressedButton, setText } from "./dom.js";
import { clampPoint, createRectangle, toFractions, translatePoints } from "./geometry.js";
import { renderDraft, renderShapes } from "./overlay.js";

const CLICK_RADIUS = 10; // CSS pixels; a pointer that moves further is dragging
const KEY_STEP = 0.01; // of the frame
const SHIFT_KEY_STEP = 0.1;
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const POLYGON_HINT =
  "Drag a rectangle, or click each corner and then the first again. " +
  "Keyboard: arrows move, Space adds a corner, Enter finishes, Esc cancels.";
const HINTS = {
  zone: POLYGON_HINT,
  region: POLYGON_HINT,
  line: "Drag from one end to the other. Keyboard: arrows move, Space adds an end, Esc cancels.",
  selected: "Drag the shape or a corner. Keyboard: arrows move, Tab selects, Delete removes.",
  idle: "A zone reports motion in it, a line counts crossings, and regions limit what is watched.",
};

export class Editor {
  shapes = []; // [{kind, name, points}]
  #svg = getElement("editor");
  #frame = { size: [1, 1], active_zones: [] };
  #selectedIndex = null;
  #draft = null; // the shape being drawn: {kind, points, cursor}
  #drag = null; // {start, hasMoved}, and for an existing shape {points, cornerIndex}

  /** `onChange` follows each edit. `onCreate` gets a new shape's index, unless a finger drew it. */
  constructor({ onChange, onCreate, onToolSelect }) {
    Object.assign(this, { onChange, onCreate });
    onButtonClick(getElement("tools"), (kind) => {
      onToolSelect();
      this.#setDraft(kind === this.#draft?.kind ? null : { kind, points: [], cursor: [0.5, 0.5] });
      if (this.#draft) this.#svg.focus();
    });
    const listeners = {
      pointerdown: this.#handlePointerDown,
      pointermove: this.#handlePointerMove,
      pointerup: this.#handlePointerUp,
      pointercancel: this.#handlePointerCancel,
      keydown: this.#handleKey,
      focusin: this.#handleFocus,
    };
    for (const [type, listener] of Object.entries(listeners)) {
      // A focus listener on the SVG element itself would make it a tab stop in Chromium.
      this.#svg.parentElement.addEventListener(type, listener.bind(this));
    }
    new ResizeObserver(() => this.#render()).observe(this.#svg.parentElement);
  }

  setShapes(shapes) {
    if (this.#drag?.points) return; // the end of the drag sends this page's shapes
    this.shapes = structuredClone(shapes);
    this.selectShape(this.#selectedIndex in shapes ? this.#selectedIndex : null);
  }

  setFrame(frame) {
    const getKey = ({ size, active_zones }) => JSON.stringify([size, active_zones]);
    const hasChanged = getKey(frame) !== getKey(this.#frame);
    this.#frame = frame;
    if (hasChanged) this.#render();
  }

  selectShape(index) {
    this.#selectedIndex = index;
    this.#render();
  }

  renameShape(index, name) {
    this.shapes[index].name = name;
    this.#commit();
  }

  deleteShape(index) {
    this.shapes.splice(index, 1);
    this.#selectedIndex = this.#drag = null;
    this.#commit();
  }

  #commit() {
    this.#render();
    this.onChange(this.shapes);
  }

  #setDraft(draft) {
    this.#draft = draft;
    this.#drag = null;
    this.selectShape(null);
  }

  #addCorner(point, event) {
    const { kind, points } = this.#draft;
    const isNear = (other) => other && this.#getDistance(point, other) < CLICK_RADIUS;
    const isRepeated = isNear(points[0]) || isNear(points.at(-1));
    if (!isRepeated) points.push(point);
    if (isRepeated || kind === "line") this.#finishDraft(points, event);
  }

  #finishDraft(points, event) {
    const { kind } = this.#draft;
    if (points.length < (kind === "line" ? 2 : 3)) return;
    let number = 1;
    while (this.shapes.some(({ name }) => name === `${kind} ${number}`)) number++;
    this.#draft = null;
    this.#selectedIndex = this.shapes.push({ kind, name: `${kind} ${number}`, points }) - 1;
    this.#commit();
    if (event.pointerType !== "touch") this.onCreate(this.#selectedIndex);
  }

  /** Sets the selected shape to `points`, with all of them or one corner moved by `offset`. */
  #moveShape({ points, cornerIndex }, offset) {
    this.shapes[this.#selectedIndex].points =
      cornerIndex === undefined
        ? translatePoints(points, offset)
        : points
            .map(clampPoint)
            .with(cornerIndex, translatePoints([points[cornerIndex]], offset)[0]);
  }

  #getMoveTarget(element) {
    const points = toFractions(this.shapes[this.#selectedIndex].points, this.#frame.size);
    return { points, cornerIndex: element.cornerIndex };
  }

  #handlePointerDown(event) {
    if (event.button !== 0 || !event.isPrimary || !this.#svg.contains(event.target)) return;
    event.preventDefault();
    const target = event.target.closest("[tabindex]");
    target.focus({ preventScroll: true });
    this.#svg.setPointerCapture(event.pointerId);
    const drag = { start: this.#getPointerPosition(event), hasMoved: false };
    if (this.#draft) this.#drag = drag;
    else if (target === this.#svg) this.selectShape(null);
    else {
      this.#handleFocus(event);
      this.#drag = { ...drag, ...this.#getMoveTarget(target) };
    }
  }

  #handlePointerMove(event) {
    if (!event.isPrimary || !(this.#draft || this.#drag)) return;
    const point = this.#getPointerPosition(event);
    if (this.#draft) this.#draft.cursor = point;
    if (this.#drag) {
      const { start } = this.#drag;
      this.#drag.hasMoved ||= this.#getDistance(point, start) > (this.#draft ? CLICK_RADIUS : 2);
      const offset = point.map((value, axis) => value - start[axis]);
      if (this.#drag.hasMoved && !this.#draft) this.#moveShape(this.#drag, offset);
    }
    this.#render();
  }

  #handlePointerUp(event) {
    if (!event.isPrimary || !this.#drag) return;
    const { hasMoved } = this.#drag;
    const draggedPoints = this.#getDraggedPoints();
    this.#drag = null;
    if (draggedPoints) this.#finishDraft(draggedPoints, event);
    else if (this.#draft) this.#addCorner(this.#getPointerPosition(event), event);
    else if (hasMoved) this.#commit();
    this.#render();
  }

  #handlePointerCancel() {
    if (this.#drag?.points && this.#drag.hasMoved) this.#commit();
    this.#drag = null;
  }

  #handleFocus({ target }) {
    const index = target.closest("[tabindex]").shapeIndex;
    if (index !== undefined) this.selectShape(index);
  }

  #handleKey(event) {
    const step = event.shiftKey ? SHIFT_KEY_STEP : KEY_STEP;
    const offset = ARROW_KEYS[event.key]?.map((sign) => sign * step);
    const draft = this.#draft;
    if (event.key === "Escape") this.#setDraft(null);
    else if (draft && offset) [draft.cursor] = translatePoints([draft.cursor], offset);
    else if (draft && event.key === " ") this.#addCorner(draft.cursor, event);
    else if (draft && event.key === "Enter") this.#finishDraft(draft.points, event);
    else if (this.#selectedIndex === null) return;
    else if (offset) {
      this.#moveShape(this.#getMoveTarget(event.target), offset);
      this.#commit();
    } else if (["Delete", "Backspace"].includes(event.key)) this.deleteShape(this.#selectedIndex);
    else return;
    event.preventDefault();
    this.#render();
  }

  /** The rectangle or line that a drag with a drawing tool spans, or null. */
  #getDraggedPoints() {
    if (!this.#draft || !this.#drag?.hasMoved || this.#draft.points.length) return null;
    const ends = [this.#drag.start, this.#draft.cursor];
    return this.#draft.kind === "line" ? ends : createRectangle(...ends);
  }

  #getPointerPosition({ clientX, clientY }) {
    const { left, top, width, height } = this.#svg.getBoundingClientRect();
    return clampPoint([(clientX - left) / width, (clientY - top) / height]);
  }

  #toCssPixels([x, y]) {
    return [x * this.#svg.clientWidth, y * this.#svg.clientHeight];
  }

  #getDistance(a, b) {
    return Math.hypot(...this.#toCssPixels([a[0] - b[0], a[1] - b[1]]));
  }

  #render() {
    const shapes = this.shapes.map((shape, index) => ({
      ...shape,
      points: toFractions(shape.points, this.#frame.size).map((each) => this.#toCssPixels(each)),
      isSelected: index === this.#selectedIndex,
      isActive: shape.kind === "zone" && this.#frame.active_zones.includes(shape.name),
    }));
    renderShapes(shapes);
    const draft = this.#draft;
    const dragged = this.#getDraggedPoints();
    const points = dragged
      ? [...dragged, dragged[0]]
      : draft
        ? [...draft.points, draft.cursor]
        : [];
    renderDraft(
      draft?.kind,
      points.map((point) => this.#toCssPixels(point)),
    );
    setPressedButton(getElement("tools"), draft?.kind);
    setText(
      getElement("hint"),
      HINTS[draft?.kind ?? (shapes[this.#selectedIndex] ? "selected" : "idle")],
    );
  }
}
