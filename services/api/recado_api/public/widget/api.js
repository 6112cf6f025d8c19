// The api as one user calls it.

const TIMEOUT_MS = 10_000;

export class Api {
  #source;
  #token;
  #asking = false;

  /** `token` is text, or a function that gives it and is asked again after a 401. */
  constructor(url, token, signal) {
    this.url = url.replace(/\/+$/, "");
    this.signal = signal;
    this.#source = typeof token === "function" ? token : () => token;
  }

  /** The reply's JSON. A refusal throws an error with its `status`, and silence a TimeoutError. */
  async call(method, path, body) {
    const request = new AbortController();
    const reads = method === "GET";
    // A change is seen through, even if the element or its page goes away.
    const signal = reads ? AbortSignal.any([this.signal, request.signal]) : request.signal;
    const options = { method, signal, keepalive: !reads, body: body && JSON.stringify(body) };
    let timer;
    const silence = new Promise((_, reject) => {
      timer = setTimeout(() => {
        // It may be the page's `token` function that doesn't answer, so that is asked again.
        if (this.#asking) this.#token = undefined;
        request.abort(new DOMException("The api didn't answer in time.", "TimeoutError"));
        reject(request.signal.reason);
      }, TIMEOUT_MS);
    });
    return Promise.race([this.#send(path, options), silence]).finally(() => clearTimeout(timer));
  }

  async #send(path, options) {
    const send = async (token) =>
      fetch(this.url + path, {
        ...options,
        headers: { authorization: `Bearer ${await token}`, "content-type": "application/json" },
      });
    const used = (this.#token ??= this.#ask());
    let reply = await send(used);
    if (reply.status === 401) {
      if (this.#token === used) this.#token = undefined;
      reply = await send((this.#token ??= this.#ask()));
    }
    const answer = await reply.json();
    if (!reply.ok) throw Object.assign(new Error(answer.message), { status: reply.status });
    return answer;
  }

  #ask() {
    const token = Promise.resolve().then(() => this.#source());
    this.#asking = true;
    token.catch(() => (this.#token = undefined)).then(() => (this.#asking = false));
    return token;
  }
}
