// The requests that failed and haven't succeeded since, each with the way to repeat it.

export class Failures {
  #repeats = new Map();
  #changed;

  constructor(changed) {
    this.#changed = changed;
  }

  get any() {
    return this.#repeats.size > 0;
  }

  /** Wait for the request. If it fails, `repeat` is kept until one of that `name` succeeds. */
  async watch(name, request, repeat) {
    const error = await request.then(() => null, (error) => error);
    if (error) this.#repeats.set(name, repeat);
    else this.#repeats.delete(name);
    this.#changed(error);
  }

  retry() {
    const repeats = [...this.#repeats.values()];
    this.#repeats.clear();
    for (const repeat of repeats) repeat();
    this.#changed();
  }
}
