// JSON-RPC over one WebSocket.

export class RpcError extends Error {
  constructor({ code, message, data }) {
    super(message);
    Object.assign(this, { code, data });
  }
}

export class ConnectionLost extends Error {
  constructor() {
    super("The connection was lost before the answer came. See what happened before repeating it.");
  }
}

export function ignoreLoss(error) {
  if (!(error instanceof ConnectionLost)) throw error;
}

export class Connection {
  onEvent = () => {};
  onPicture = () => {};
  isClosed = false;
  #socket;
  #opened;
  #pending = new Map();
  #nextId = 1;

  constructor(token) {
    const url = new URL("/ws", location.href.replace(/^http/, "ws"));
    this.#socket = new WebSocket(url, ["stationd", `bearer.${token}`]);
    this.#opened = new Promise((resolve) => (this.#socket.onopen = resolve));
    this.#socket.onclose = () => this.close();
    this.#socket.onmessage = ({ data }) => this.#receive(data);
  }

  call(method, params = {}) {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw new ConnectionLost();
      const id = this.#nextId++;
      this.#pending.set(id, { resolve, reject });
      const request = JSON.stringify({ jsonrpc: "2.0", id, method, params });
      this.#opened.then(() => this.isClosed || this.#socket.send(request));
    });
  }

  /** Does not wait for the other end, which may be gone. */
  close() {
    this.isClosed = true;
    this.#socket.close();
    for (const { reject } of this.#pending.values()) reject(new ConnectionLost());
    this.#pending.clear();
  }

  #receive(data) {
    if (typeof data !== "string") return this.onPicture(data);
    const { id, method, params, result, error } = JSON.parse(data);
    if (method === "event") return this.onEvent(params);
    const waiter = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) waiter?.reject(new RpcError(error));
    else waiter?.resolve(result);
  }
}

/** A browser hides why a WebSocket was turned away, so this asks again in plain HTTP. */
export async function isRefused(token) {
  const asking = fetch("/ws", { headers: bearer(token), signal: AbortSignal.timeout(2000) });
  return asking.then(
    (answer) => [401, 429].includes(answer.status),
    () => false,
  );
}

export const bearer = (token) => ({ Authorization: `Bearer ${token}` });

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
