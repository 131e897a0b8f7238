// Draws the frame with its boxes, ids and trails.

import { getElement, setText } from "./dom.js";

const TRAIL_SECONDS = 2;
const MOVING_COLOUR = "#ffd84d";
const STOPPED_COLOUR = "#cfd6e0";
const LABEL_HEIGHT = 16;

export class Stage {
  #element = getElement("stage");
  #canvases = [...this.#element.querySelectorAll("canvas")];
  #trails = new Map(); // by object id: [{seconds, centroid}]
  #bitmaps = [];
  #frame;

  constructor() {
    new ResizeObserver(() => this.#frame && this.#draw()).observe(this.#canvases[0]);
  }

  showFrame(frame, bitmaps) {
    if (frame.number < this.#frame?.number) this.#trails.clear();
    this.#trails = new Map(frame.objects.map((each) => [each.id, this.#extendTrail(each, frame)]));
    for (const bitmap of this.#bitmaps) bitmap.close();
    this.#frame = frame;
    this.#bitmaps = bitmaps;
    this.#element.dataset.view = frame.view;
    this.#element.style.setProperty("--aspect-ratio", frame.aspect_ratio);
    this.#element.querySelectorAll("figcaption").forEach((caption, index) => {
      setText(caption, formatCaption(frame, index));
    });
    this.#draw();
  }

  #extendTrail({ id, centroid }, { seconds }) {
    const isRecent = (point) => point.seconds < seconds && point.seconds > seconds - TRAIL_SECONDS;
    return [...(this.#trails.get(id) ?? []).filter(isRecent), { seconds, centroid }];
  }

  #draw() {
    const contexts = this.#canvases.map((canvas, index) => drawImage(canvas, this.#bitmaps[index]));
    if (["image", "mask"].includes(this.#frame.view)) {
      for (const each of this.#frame.objects) this.#drawObject(contexts[0], each);
    }
  }

  #drawObject(context, { id, box, stopped }) {
    const { clientWidth, clientHeight } = context.canvas;
    const scales = [clientWidth / this.#frame.size[0], clientHeight / this.#frame.size[1]];
    const scale = (coordinates) => coordinates.map((value, index) => value * scales[index % 2]);
    const [x, y, width, height] = scale(box);
    context.strokeStyle = context.fillStyle = stopped ? STOPPED_COLOUR : MOVING_COLOUR;
    context.lineWidth = 2;
    context.lineJoin = "round";
    context.strokeRect(x, y, width, height);
    context.beginPath();
    for (const { centroid } of this.#trails.get(id)) context.lineTo(...scale(centroid));
    context.stroke();

    const label = stopped ? `${id} stopped` : `${id}`;
    const top = Math.max(y - LABEL_HEIGHT, 0);
    context.font = "600 12px system-ui, sans-serif";
    context.fillRect(x - 1, top, context.measureText(label).width + 8, LABEL_HEIGHT);
    context.fillStyle = "#111";
    context.fillText(label, x + 3, top + 12);
  }
}

function formatCaption({ milliseconds, mog2_first_frame }, index) {
  const name = ["otd", "MOG2"][index];
  if (!milliseconds) return `${name}\nTimed from the next frame`;
  const history = index ? `\nLearning since frame ${mog2_first_frame}` : "";
  return `${name} · ${milliseconds[index].toFixed(2)} ms per frame${history}`;
}

/** Returns the canvas's context, in CSS pixels. */
function drawImage(canvas, bitmap) {
  const { clientWidth, clientHeight } = canvas;
  const [width, height] = [clientWidth, clientHeight].map((n) => Math.round(n * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d", { alpha: false });
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  if (bitmap) context.drawImage(bitmap, 0, 0, clientWidth, clientHeight);
  else context.clearRect(0, 0, clientWidth, clientHeight);
  return context;
}
