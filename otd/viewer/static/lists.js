// The list of shapes with their counts, and the list of events.

import { formatTimestamp, getElement, renderList, setText } from "./dom.js";

const ARROWS = { left: "←", right: "→", up: "↑", down: "↓" };

const formatEventCount = (count) => `${count} ${count === 1 ? "event" : "events"}`;

export function renderShapeList(editor, counts) {
  const getCounts = (name) => counts.filter((each) => each.name === name);
  const getTotal = (name) => getCounts(name).reduce((sum, { count }) => sum + count, 0);
  const formatCounts = ({ kind, name }) => {
    if (kind === "region") return "";
    if (kind === "zone") return formatEventCount(getTotal(name));
    const crossings = getCounts(name).filter(({ direction }) => direction);
    return (
      crossings.map((each) => `${ARROWS[each.direction]} ${each.count}`).join("  ") || "not crossed"
    );
  };

  renderList(getElement("shapes"), "shape-template", editor.shapes, (row, shape, index) => {
    const [kind, input, count, deleteButton] = row.children;
    row.className = shape.kind;
    setText(kind, shape.kind);
    setText(count, formatCounts(shape));
    if (!input.isEdited && input.value !== shape.name) input.value = shape.name;
    input.ariaLabel = `Name of the ${shape.kind}`;
    input.onfocus = () => editor.selectShape(index);
    input.oninput = () => (input.isEdited = true);
    input.onblur = () => (input.isEdited = false);
    input.onchange = () => {
      input.isEdited = false;
      editor.renameShape(index, input.value);
    };
    deleteButton.title = deleteButton.ariaLabel = `Delete ${shape.name}`;
    deleteButton.onclick = () => editor.deleteShape(index);
  });

  const total = getElement("frame-total");
  total.hidden = editor.shapes.some(({ kind }) => kind !== "region");
  setText(total, `With no zone or line, any motion is an event: ${getTotal(null)} so far.`);
}

export function selectShapeName(index) {
  const input = getElement("shapes").children[index].querySelector("input");
  input.focus({ preventScroll: true });
  input.select();
}

export function renderEventList(events, cameraPath) {
  const list = getElement("events");
  const rows = new Map([...list.children].map((row) => [row.dataset.id, row]));
  // Each event keeps its row, so that its snapshot is not fetched again.
  const createRow = () => getElement("event-template").content.querySelector("li").cloneNode(true);
  list.replaceChildren(...events.map((event) => rows.get(event.id) ?? createRow()));
  events.forEach((event, index) => renderEvent(list.children[index], event, cameraPath));
}

function renderEvent(row, event, cameraPath) {
  const [link, image, title, time, frames] = row.querySelectorAll("a, img, strong, span");
  // The end message replaces the snapshot by that of the peak frame.
  const url = `${cameraPath}/snapshots/${event.id}.jpg${event.is_open ? "?start" : ""}`;
  if (image.getAttribute("src") !== url) image.src = link.href = url;
  row.dataset.id = event.id;
  row.className = `${event.line ? "line" : "zone"} ${event.is_open ? "open" : "ended"}`;
  setText(title, event.zone ?? event.line ?? "Motion");
  const start = event.start_time
    ? new Date(event.start_time).toLocaleTimeString()
    : formatTimestamp(event.start);
  const duration = event.is_open ? "in progress" : `${(event.end - event.start).toFixed(1)} s`;
  setText(time, [start, duration, event.direction].filter(Boolean).join(" · "));
  const range = event.is_open
    ? `from frame ${event.first_frame}`
    : `frames ${event.first_frame}–${event.last_frame}`;
  setText(frames, range);
}
