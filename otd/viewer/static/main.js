// Connects the server's state to the parts of the page.

import { Connection } from "./connection.js";
import {
  formatTimestamp,
  getElement,
  onButtonClick,
  setPressedButton,
  setText,
  showToast,
} from "./dom.js";
import { Editor } from "./editor.js";
import { renderExports } from "./export.js";
import { renderEventList, renderShapeList, selectShapeName } from "./lists.js";
import { Setting } from "./settings.js";
import { Stage } from "./stage.js";

// In order of priority.
const FLAG_LABELS = {
  UNRELIABLE: "Image unreliable",
  NEW_VIEW: "New view",
  CAMERA_MOVING: "Camera moving",
  LIGHT_CHANGING: "Light changing",
  TOO_MANY_OBJECTS: "Too many objects",
  LEARNING: "Learning",
};

const cameraIndex = Number.parseInt(new URLSearchParams(location.search).get("camera")) || 0;
const cameraPath = `cameras/${cameraIndex}`;
const state = { view: "image" }; // and the server's source, config, activity and frame

const stage = new Stage();
const editor = new Editor({
  onChange(shapes) {
    connection.sendCommand("set_shapes", { shapes });
    renderShapeList(editor, state.activity?.counts ?? []);
  },
  onCreate: selectShapeName,
  onToolSelect: () => state.view === "comparison" && setView("image"),
});
const settings = [...document.querySelectorAll(".setting")].map(
  (element) =>
    new Setting(element, (name, value) => connection.sendCommand("set_setting", { name, value })),
);
const connection = new Connection(`${cameraPath}/socket`, {
  onOpen: () => setView(state.view),
  onClose: renderStatus,
  onState: handleState,
  onFrame: handleFrame,
});

onButtonClick(getElement("views"), setView);
getElement("pause").onclick = () =>
  connection.sendCommand("set_paused", { is_paused: !state.source.is_paused });
getElement("step").onclick = () => connection.sendCommand("step");
getElement("restart").onclick = () => connection.sendCommand("restart");
getElement("camera").onchange = ({ target }) =>
  (location.search = `camera=${target.selectedIndex}`);

function setView(view) {
  state.view = view;
  setPressedButton(getElement("views"), view);
  connection.sendCommand("set_view", { view });
}

function handleState({ cameras, reply, ...changes }) {
  if (cameras) return renderCameras(cameras);
  Object.assign(state, changes);
  if (reply) showToast(reply, true);
  if (changes.source?.error) showToast(changes.source.error, true);
  if (changes.config) renderExports(state.config.exports);
  if (changes.activity) renderEventList(state.activity.events, cameraPath);
  if (!connection.pendingCount) {
    // this also undoes an edit that the server refused
    editor.setShapes(state.config.shapes);
    for (const setting of settings) setting.setValue(state.config.settings[setting.name]);
  }
  renderShapeList(editor, state.activity.counts);
  renderStatus();
}

function handleFrame(frame, bitmaps) {
  state.frame = frame;
  stage.showFrame(frame, bitmaps);
  editor.setFrame(frame);
  for (const setting of settings) setting.setEffectiveValue(frame.settings[setting.name]);
  setText(
    getElement("position"),
    `${formatTimestamp(frame.seconds)} · frame ${frame.number} · ${frame.size.join("×")}`,
  );
  renderStatus();
}

function renderCameras(names) {
  const select = getElement("camera");
  select.replaceChildren(...names.map((name) => new Option(name)));
  Object.assign(select, { selectedIndex: cameraIndex, hidden: names.length < 2 });
  document.title = `${names[cameraIndex]} · otd view`;
}

function renderStatus() {
  const { source, frame } = state;
  const [text, level] = getStatus();
  setText(getElement("status"), text);
  getElement("status").className = level;
  if (!source) return;
  setText(getElement("source-name"), source.name);
  setText(getElement("pause"), source.is_paused ? "Play" : "Pause");
  getElement("playback").hidden = !frame || source.is_live || source.has_ended;
  const hidden = !frame || source.is_live || !source.frame_count;
  Object.assign(getElement("progress"), {
    hidden,
    max: source.frame_count || 1,
    value: frame?.number ?? 0,
  });
}

function getStatus() {
  const { source, frame, activity } = state;
  if (!connection.isOpen) return ["Disconnected", "error"];
  if (source?.error) return [source.error, "error"];
  if (source?.has_ended) return ["Source ended", "warning"];
  if (!frame) return ["Opening the source", "warning"];
  if (activity.status === "lost") return ["Source lost, reconnecting", "error"];
  const mode = source.is_live ? "Live" : source.is_paused ? "Paused" : "Playing";
  const flag = Object.keys(FLAG_LABELS).find((name) => frame.flags.includes(name));
  return flag ? [`${mode} · ${FLAG_LABELS[flag]}`, "warning"] : [mode, "ok"];
}
