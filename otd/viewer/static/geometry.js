// Points are [x, y], in fractions of the frame unless a parameter says otherwise.

const DECIMALS = 4;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The nearest point in the frame, rounded so that the exported coordinates are short. */
export const clampPoint = (point) => point.map((value) => +clamp(value, 0, 1).toFixed(DECIMALS));

/** As in the library, `points` are pixels unless all their coordinates are between 0 and 1. */
export function toFractions(points, frameSize) {
  if (points.flat().every((value) => value >= 0 && value <= 1)) return points;
  return points.map((point) => point.map((value, axis) => value / frameSize[axis]));
}

/** Moves the points together, until the first of them reaches the frame's edge. */
export function translatePoints(points, offset) {
  const inside = points.map(clampPoint);
  const [dx, dy] = offset.map((value, axis) => {
    const coordinates = inside.map((point) => point[axis]);
    return clamp(value, -Math.min(...coordinates), 1 - Math.max(...coordinates));
  });
  return inside.map(([x, y]) => clampPoint([x + dx, y + dy]));
}

export function createRectangle([left, top], [right, bottom]) {
  return [
    [left, top],
    [right, top],
    [right, bottom],
    [left, bottom],
  ];
}
