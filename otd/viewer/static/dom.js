// Helpers that the other modules share. Text is only ever set through textContent.

export const getElement = (id) => document.getElementById(id);

/** Gives `parent` one child per item. Existing children are reused, so they keep the focus. */
export function renderList(parent, templateId, items, updateChild) {
  const template = getElement(templateId).content.firstElementChild.firstElementChild;
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  while (parent.children.length < items.length) parent.append(document.importNode(template, true));
  items.forEach((item, index) => updateChild(parent.children[index], item, index));
}

export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

/** Leaves an unchanged text alone, so that a screen reader does not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setPressedButton(group, value) {
  for (const button of group.children) {
    button.setAttribute("aria-pressed", button.value === value);
  }
}

export function onButtonClick(group, listener) {
  for (const button of group.children) button.onclick = () => listener(button.value);
}

/** Formats seconds as 0:01:02.5. */
export function formatTimestamp(seconds) {
  const clock = new Date(seconds * 1000).toISOString();
  return `${Math.floor(seconds / 3600)}${clock.slice(13, 21)}`;
}

let toastTimer;

export function showToast(text, isError = false) {
  const toast = getElement("toast");
  Object.assign(toast, { textContent: text, hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), isError ? 8000 : 2000);
}
