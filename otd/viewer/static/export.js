// Shows the configuration as a command, Python code or TOML, to copy or download.

import { getElement, onButtonClick, setPressedButton, setText, showToast } from "./dom.js";

const code = getElement("code");
let texts = { command: "", python: "", toml: "", omitted: [] };
let format = "command";

export function renderExports(exports = texts) {
  texts = exports;
  setText(code, texts[format]);
  setPressedButton(getElement("formats"), format);
  const note = getElement("omitted");
  note.hidden = !texts.omitted.length;
  setText(
    note,
    `Add your own ${texts.omitted.join(", ")}. This page omits whatever may contain a password.`,
  );
}

onButtonClick(getElement("formats"), (value) => {
  format = value;
  renderExports();
});

getElement("copy").onclick = () => {
  getSelection().selectAllChildren(code);
  // navigator.clipboard does not exist on a plain HTTP page of another machine.
  showToast(document.execCommand("copy") ? "Copied" : "Selected: press Ctrl-C to copy");
};

getElement("download").onclick = () => {
  const href = `data:application/toml;charset=utf-8,${encodeURIComponent(texts.toml.toWellFormed())}`;
  Object.assign(document.createElement("a"), { href, download: "otd.toml" }).click();
};
