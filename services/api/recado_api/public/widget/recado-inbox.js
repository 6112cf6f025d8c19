// <recado-inbox token="…">: a bell that opens the user's inbox and preferences.

import { Api } from "./api.js";
import { element, icon, iconButton } from "./elements.js";
import { Failures } from "./failures.js";
import { Inbox } from "./inbox.js";
import { Preferences } from "./preferences.js";
import { styles } from "./styles.js";
import { listView, preferencesView } from "./views.js";
import { wordsFor } from "./words.js";

const MARGIN = 8;

/** By a double click's second click, something else may have come under the pointer. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || event.target.closest("label")) return;
  event.preventDefault();
  event.stopPropagation();
}

class RecadoInbox extends HTMLElement {
  static observedAttributes = ["token", "api", "lang", "open"];

  #token;
  #inbox;
  #preferences;
  #failures;
  #session;
  #inPreferences = false;
  #badge = element("span", { part: "badge", "aria-hidden": "true" });
  #bell = element(
    "button",
    { part: "bell", "aria-haspopup": "dialog", onclick: () => this.#toggle() },
    element("slot", { name: "icon" }, icon("bell")),
    this.#badge,
  );
  #status = element("span", { role: "status", class: "spoken" });
  #header = element("header", { part: "header" });
  #content = element("div", { class: "content" });
  #panel = element(
    "section",
    { part: "panel", role: "dialog", popover: "manual", tabindex: -1, "aria-labelledby": "heading" },
    this.#header,
    this.#content,
  );

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [styles];
    this.shadowRoot.append(this.#bell, this.#status, this.#panel);
    this.addEventListener("keydown", (event) => this.#onKey(event));
    this.#panel.addEventListener("click", ignoreSecondClick, { capture: true });
    // Set before this module had loaded, the property would hide the setter.
    if (Object.hasOwn(this, "token")) {
      this.#token = this.token;
      delete this.token;
    }
  }

  /** The user's bearer token, or a function that gives it and is called again when it expires. */
  get token() {
    return this.#token ?? this.getAttribute("token");
  }

  set token(token) {
    this.#token = token;
    if (this.#session) this.#start();
  }

  connectedCallback() {
    this.#start();
  }

  disconnectedCallback() {
    this.#session.abort();
    this.#session = undefined;
  }

  attributeChangedCallback(name, before, after) {
    if (!this.#session || before === after) return;
    if (name === "token" || name === "api") return this.#start();
    if (name === "open" && after === null) {
      this.#inPreferences = false;
      this.#inbox?.rewind();
      this.#inbox?.finishRemoving();
    }
    this.#render();
  }

  #start() {
    this.#session?.abort();
    const { signal } = (this.#session = new AbortController());
    const url = new URL(this.getAttribute("api") ?? new URL("..", import.meta.url), document.baseURI);
    const changed = (error) => {
      if (signal.aborted) return;
      this.#render();
      if (error) this.#emit("error", error);
    };
    const arrived = (notification) => this.#emit("notification", notification);
    const api = this.token ? new Api(url.href, this.token, signal) : null;
    this.#failures = new Failures(changed);
    this.#preferences = api && new Preferences(api, this.#failures);
    const inbox = (this.#inbox = api && new Inbox(api, this.#failures, arrived));
    const leave = () => inbox?.finishRemoving();
    signal.addEventListener("abort", leave);
    addEventListener("pagehide", leave, { signal });
    document.addEventListener("visibilitychange", leave, { signal });
    this.#inPreferences = false;
    const closeFromOutside = (event) => {
      if (!event.composedPath().includes(this)) this.removeAttribute("open");
    };
    addEventListener("pointerdown", closeFromOutside, { signal });
    addEventListener("focusin", closeFromOutside, { signal });
    for (const name of ["resize", "scroll"]) {
      addEventListener(name, () => this.#place(), { signal, capture: true, passive: true });
    }
    this.#render();
  }

  #emit(name, detail) {
    const options = { detail, bubbles: true, composed: true, cancelable: true };
    return this.dispatchEvent(new CustomEvent(`recado-${name}`, options));
  }

  #toggle() {
    (this.toggleAttribute("open") ? this.#panel : this.#bell).focus();
  }

  #onKey(event) {
    if (!this.hasAttribute("open")) return;
    if (event.key === "Escape") return this.#toggle();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const rows = this.#rows();
    if (step && rows.length) {
      event.preventDefault();
      rows[this.#focusedRow() + step]?.focus();
    }
  }

  /** What takes the focus in each row: its title, or its undo button. */
  #rows() {
    return [...this.#content.querySelectorAll("li > [part=title], li > p > button")];
  }

  #focusedRow() {
    const [focused, rows] = [this.shadowRoot.activeElement, this.#rows()];
    if (focused?.id === "more") return rows.length;
    return rows.findIndex((each) => each.closest("li") === focused?.closest("li"));
  }

  #render() {
    const words = wordsFor(this.closest("[lang]")?.lang || navigator.language);
    const [unread, open] = [this.#inbox?.unread ?? 0, this.hasAttribute("open")];
    const label = unread ? `${words.title}, ${words.count(unread)}` : words.title;
    this.#bell.lang = this.#status.lang = this.#panel.lang = words.language;
    this.#bell.ariaLabel = label;
    this.#bell.ariaExpanded = open;
    this.#badge.hidden = !unread;
    this.#badge.textContent = unread > 99 ? "99+" : unread;
    const status = unread ? label : "";
    if (this.#status.textContent !== status) this.#status.textContent = status;
    this.#panel.togglePopover(open);
    if (open) this.#keepingFocus(() => this.#fill(words, unread));
    this.#place();
  }

  #fill(words, unread) {
    const [inbox, inPreferences] = [this.#inbox, this.#inPreferences];
    const turnTo = (preferences) => () => {
      this.#inPreferences = preferences;
      if (preferences) this.#preferences?.read(words.tag);
      this.#render();
      this.#content.scrollTop = 0;
      this.shadowRoot.getElementById(preferences ? "back" : "preferences").focus();
    };
    const header = [
      inPreferences && iconButton(words, "back", turnTo(false)),
      element("h2", { id: "heading" }, inPreferences ? words.preferences : words.title),
      !inPreferences && unread > 0 && iconButton(words, "readAll", () => inbox.readAll()),
      !inPreferences && iconButton(words, "preferences", turnTo(true)),
      iconButton(words, "close", () => this.#toggle()),
    ];
    const retry = element("button", { id: "retry", onclick: () => this.#failures.retry() }, words.retry);
    const alert = this.#failures.any && element("p", { part: "error", role: "alert" }, words.failed, retry);
    this.#header.replaceChildren(...header.filter(Boolean));
    this.#content.replaceChildren(...[alert, this.#view(words)].flat().filter(Boolean));
  }

  #view(words) {
    const [inbox, preferences] = [this.#inbox, this.#preferences];
    if (!(this.#inPreferences ? preferences?.overview : inbox?.items)) {
      return !this.#failures.any && element("p", { part: "empty" }, words.loading);
    }
    if (this.#inPreferences) {
      return preferencesView(words, preferences, (flip) => preferences.flip(words.tag, flip));
    }
    return listView(words, inbox, {
      more: () => inbox.more(),
      read: (item) => inbox.read(item),
      remove: (item) => {
        inbox.remove(item);
        this.#render();
      },
      undo: (item) => {
        inbox.undo(item);
        this.#render();
      },
      choose: (item, event) => {
        inbox.read(item);
        if (!this.#emit("select", item)) event.preventDefault();
      },
    });
  }

  /** Where the focused control goes away, the focus stays on its row, or else on the panel. */
  #keepingFocus(redraw) {
    const [focused, scrolled] = [this.shadowRoot.activeElement, this.#content.scrollTop];
    const row = this.#focusedRow();
    redraw();
    this.#content.scrollTop = scrolled;
    if (!focused || focused.isConnected) return;
    const rows = this.#rows();
    const firstNew = focused.id === "more" ? rows[row] : null;
    const same = this.shadowRoot.getElementById(focused.id);
    const shown = same?.closest(".gone") ? null : same;
    const heir = firstNew ?? shown ?? rows[Math.min(row, rows.length - 1)];
    (heir ?? this.#panel).focus({ preventScroll: true });
  }

  /** Under the bell, or over it where there is more room, and always inside the window. */
  #place() {
    if (!this.hasAttribute("open")) return;
    const bell = this.#bell.getBoundingClientRect();
    const [width, { style }] = [this.#panel.offsetWidth, this.#panel];
    const under = bell.top < innerHeight - bell.bottom;
    const left = bell.right > width + MARGIN ? bell.right - width : bell.left;
    style.left = `${Math.max(MARGIN, Math.min(left, innerWidth - width - MARGIN))}px`;
    style.top = under ? `${bell.bottom + MARGIN}px` : "auto";
    style.bottom = under ? "auto" : `${innerHeight - bell.top + MARGIN}px`;
    style.setProperty("--room", `${(under ? innerHeight - bell.bottom : bell.top) - 2 * MARGIN}px`);
  }
}

if (!customElements.get("recado-inbox")) customElements.define("recado-inbox", RecadoInbox);
