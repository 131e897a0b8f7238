// The WebSocket of one camera. otd/viewer/connection.py describes the messages.

const RECONNECT_MILLISECONDS = 2000;

export class Connection {
  /** Commands without a reply. Until it is 0, the server's configuration may be out of date. */
  pendingCount = 0;
  #socket;
  #frame; // the metadata of the next binary message
  #drawing = Promise.resolve(); // keeps the frames in order

  constructor(path, listeners) {
    this.url = new URL(path, location.href).href.replace("http", "ws");
    this.listeners = listeners;
    this.#connect();
  }

  get isOpen() {
    return this.#socket.readyState === WebSocket.OPEN;
  }

  sendCommand(type, fields) {
    if (!this.isOpen) return;
    this.pendingCount++;
    this.#socket.send(JSON.stringify({ type, ...fields }));
  }

  #connect() {
    this.#socket = new WebSocket(this.url);
    this.#socket.onopen = this.listeners.onOpen;
    this.#socket.onmessage = ({ data }) => this.#handleMessage(data);
    this.#socket.onclose = () => {
      this.pendingCount = 0;
      this.listeners.onClose();
      setTimeout(() => this.#connect(), RECONNECT_MILLISECONDS);
    };
  }

  #handleMessage(data) {
    if (data instanceof Blob) {
      this.#drawing = this.#drawFrame(this.#frame, data, this.#drawing).catch(reportError);
      return;
    }
    const message = JSON.parse(data);
    if ("reply" in message) this.pendingCount--;
    if (message.frame) this.#frame = message.frame;
    else this.listeners.onState(message);
  }

  /** Decoding starts at once, and overlaps the drawing of the previous frame. */
  async #drawFrame(frame, jpegs, previousDrawing) {
    const socket = this.#socket;
    let offset = 0;
    const blobs = frame.jpeg_sizes.map((size) => jpegs.slice(offset, (offset += size)));
    try {
      const bitmaps = await Promise.all(blobs.map((blob) => createImageBitmap(blob)));
      await previousDrawing;
      this.listeners.onFrame(frame, bitmaps);
    } finally {
      if (document.hidden) await new Promise(requestAnimationFrame); // until the tab is visible
      if (socket.readyState === WebSocket.OPEN) socket.send('{"type": "frame_drawn"}');
    }
  }
}
