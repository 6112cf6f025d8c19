// One user's inbox as the api last told it. Reads take turns, so an old one never wins.

import { NOTIFICATION, UNREAD, follow } from "./live.js";

const ITEMS = "/api/v1/me/notifications";
const UNDO_MS = 6000;

export class Inbox {
  items;
  unread = 0;
  hasMore = false;
  #api;
  #failures;
  #pages = 1;
  #pagesRead = 1;
  #turn = Promise.resolve();
  #refreshWaits = false;
  /** By id, the timer of each delete that can still be undone, or null once it has been sent. */
  #removals = new Map();

  constructor(api, failures, arrived) {
    this.#api = api;
    this.#failures = failures;
    // A count follows every subscription and every change, so it is the one cue to read again.
    const hear = (event, data) => {
      if (event === NOTIFICATION) arrived(data);
      if (event === UNREAD) this.refresh();
    };
    this.refresh();
    follow(api, hear, () => this.refresh());
  }

  /** Read the pages on show again. Calls made while one waits for its turn are that one. */
  refresh() {
    if (this.#refreshWaits) return;
    this.#refreshWaits = true;
    this.#turn = this.#turn.then(() => {
      this.#refreshWaits = false;
      return this.#failures.watch("items", this.#read(), () => this.refresh());
    });
  }

  more() {
    this.#pages = this.#pagesRead + 1;
    this.refresh();
  }

  /** Forget the later pages, which every change would otherwise read again. */
  rewind() {
    this.#pages = 1;
  }

  read(item) {
    if (!item.read_at) this.#change("POST", `/${item.id}/mark-read`);
  }

  readAll() {
    this.#change("POST", "/mark-all-read");
  }

  /** The api can't bring an item back, so it is told only when the time to undo has passed. */
  remove(item) {
    if (this.isRemoved(item)) return;
    this.#removals.set(item.id, setTimeout(() => this.#delete(item.id), UNDO_MS));
  }

  isRemoved(item) {
    return this.#removals.has(item.id);
  }

  canUndo(item) {
    return Boolean(this.#removals.get(item.id));
  }

  undo(item) {
    if (!this.canUndo(item)) return;
    clearTimeout(this.#removals.get(item.id));
    this.#removals.delete(item.id);
  }

  /** Send the deletes that are waiting, because the user is leaving. */
  finishRemoving() {
    for (const [id, timer] of this.#removals) if (timer) this.#delete(id);
  }

  #delete(id) {
    clearTimeout(this.#removals.get(id));
    this.#removals.set(id, null);
    const deleting = this.#send("DELETE", `/${id}`).catch((error) => {
      this.#removals.delete(id);
      throw error;
    });
    this.#failures.watch(id, deleting, () => this.#delete(id));
  }

  #change(method, path) {
    this.#failures.watch(path, this.#send(method, path), () => this.#change(method, path));
  }

  /** Sent at once, since a link may be about to leave the page. A 404 is another tab's delete. */
  async #send(method, path) {
    await this.#api.call(method, ITEMS + path).catch((error) => {
      if (error.status !== 404) throw error;
    });
    this.refresh();
  }

  async #read() {
    const page = (_, index) => this.#api.call("GET", `${ITEMS}?page=${index + 1}`);
    const pages = await Promise.all(Array.from({ length: this.#pages }, page));
    const items = pages.flatMap(({ data }) => data);
    this.items = [...new Map(items.map((item) => [item.id, item])).values()];
    this.unread = pages[0].meta.unread_count;
    this.hasMore = pages[0].meta.pagination.last_page > pages.length;
    this.#pagesRead = pages.length;
  }
}
