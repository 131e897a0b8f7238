// Renders the editor's shapes as SVG. Points are in CSS pixels.

import { getElement, renderList, setAttributes, setText } from "./dom.js";

export function renderShapes(shapes) {
  renderList(getElement("outlines"), "outline-template", shapes, renderOutline);

  const selected = shapes.find((shape) => shape.isSelected);
  getElement("handles").setAttribute("class", selected?.kind ?? "");
  renderList(
    getElement("handles"),
    "handle-template",
    selected?.points ?? [],
    (handle, [cx, cy], index) => {
      handle.cornerIndex = index;
      setAttributes(handle, { cx, cy, "aria-label": `Corner ${index + 1} of ${selected.name}` });
    },
  );

  const regions = shapes.filter((shape) => shape.kind === "region");
  getElement("region-shade").style.display = regions.length ? "" : "none";
  renderList(getElement("region-holes"), "hole-template", regions, (hole, { points }) => {
    setAttributes(hole, { points });
  });
}

/** The last of `points` is the cursor. With no `kind`, nothing is being drawn. */
export function renderDraft(kind, points) {
  const draft = getElement("draft");
  const [outline, crosses] = draft.children;
  getElement("editor").classList.toggle("drawing", Boolean(kind));
  draft.setAttribute("class", kind ?? "");
  outline.setAttribute("points", points);
  crosses.setAttribute("d", points.map((point) => `M${point}m-7,0h14m-7,-7v14`).join(""));
}

function renderOutline(group, { kind, name, points, isSelected, isActive }, index) {
  const [hitArea, outline, label] = group.children;
  const [left, top] = points.reduce((best, point) => (point[1] < best[1] - 1 ? point : best));
  const isOnRight = left > 0.8 * group.ownerSVGElement.clientWidth;
  group.shapeIndex = index;
  setAttributes(group, {
    class: kind,
    "aria-label": `${kind} ${name}`,
    "aria-pressed": isSelected,
  });
  group.classList.toggle("active", isActive);
  setAttributes(hitArea, { points });
  setAttributes(outline, { points });
  setAttributes(label, {
    x: Math.max(left, 0) + (isOnRight ? -6 : 6),
    y: top > 24 ? top - 8 : Math.max(top, 0) + 18,
    "text-anchor": isOnRight ? "end" : "start",
  });
  setText(label, name);
}
