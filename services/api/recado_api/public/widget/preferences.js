// One user's switches. The api decides what each shows and what flipping it does.

const PREFERENCES = "/api/v1/me/preferences";

export class Preferences {
  /** The api's last answer. */
  overview;
  #api;
  #failures;
  #unsaved = [];
  #saving = 0;
  #overlapped = false;
  #requests = 0;

  constructor(api, failures) {
    this.#api = api;
    this.#failures = failures;
  }

  /** How a switch was last flipped, while that is being saved. */
  pending(about, channel) {
    const isIt = (flip) =>
      flip.channel === channel &&
      flip.category === about.category &&
      flip.notification === about.notification;
    return this.#saving ? this.#unsaved.findLast(isIt)?.enabled : undefined;
  }

  read(locale) {
    if (this.#saving) return;
    const number = ++this.#requests;
    const reading = this.#api.call("GET", `${PREFERENCES}?${new URLSearchParams({ locale })}`);
    const shown = reading.then(({ data }) => number === this.#requests && (this.overview = data));
    this.#failures.watch("preferences", shown, () => this.read(locale));
  }

  flip(locale, flip) {
    this.#unsaved.push(flip);
    this.#save(locale);
  }

  #save(locale) {
    this.#failures.watch("switches", this.#send(locale), () => this.#save(locale));
  }

  /**
   * Sent at once, since the user may be about to leave, and with every flip that isn't confirmed.
   * Requests that overlap may arrive in any order, so the last to end is followed by one more.
   */
  async #send(locale) {
    const path = `${PREFERENCES}/switches?${new URLSearchParams({ locale })}`;
    this.#overlapped = this.#saving > 0;
    this.#saving += 1;
    this.#requests += 1;
    const saving = this.#api.call("PATCH", path, { preferences: this.#unsaved });
    const { data, error } = await saving.catch((error) => ({ error }));
    this.#saving -= 1;
    if (this.#saving) return;
    if (this.#overlapped) return this.#send(locale);
    // A 422 is about a notification that has gone since the switches were read.
    if (!error || error.status === 422) this.#unsaved = [];
    if (error?.status === 422) this.read(locale);
    if (error) throw error;
    this.overview = data;
  }
}
