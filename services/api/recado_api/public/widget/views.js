// The panel's two views, as functions of what they show.

import { element, icon, iconButton, safeLink } from "./elements.js";

export function listView(words, inbox, actions) {
  const { items, hasMore } = inbox;
  if (!items.length) {
    const hint = element("span", {}, words.emptyHint);
    return element("p", { part: "empty" }, icon("bell"), element("b", {}, words.empty), hint);
  }
  return [
    element("ul", { part: "list" }, items.map((item) => itemView(words, item, inbox, actions))),
    hasMore && element("button", { id: "more", part: "more", onclick: actions.more }, words.more),
  ];
}

function itemView(words, item, inbox, actions) {
  const [id, href, date] = [`item-${item.id}`, safeLink(item.data.link), new Date(item.created_at)];
  const about = (name) => ({ id: `${name}-${item.id}`, "aria-describedby": id });
  const onclick = (event) => actions.choose(item, event);
  const when = { datetime: item.created_at, title: date.toLocaleString(words.language) };
  const content = [
    !item.read_at && element("i", { part: "dot", role: "img", "aria-label": words.unread }),
    element(href ? "a" : "button", { id, href, part: "title", onclick }, item.title ?? item.type),
    item.body && element("p", { part: "body" }, item.body),
    element("time", { part: "time", ...when }, words.ago(date)),
    element(
      "div",
      { class: "actions" },
      !item.read_at && iconButton(words, "read", () => actions.read(item), about("read")),
      iconButton(words, "remove", () => actions.remove(item), about("remove")),
    ),
  ];
  const part = item.read_at ? "item" : "item unread";
  if (!inbox.isRemoved(item)) return element("li", { part }, content);
  // The row keeps its size, so that no other item moves under the pointer.
  const undo = { ...about("undo"), onclick: () => actions.undo(item) };
  return element(
    "li",
    { part: "item removed" },
    element("div", { class: "gone" }, content),
    element("p", {}, inbox.canUndo(item) && element("button", undo, words.undo), words.removed),
  );
}

export function preferencesView(words, preferences, flip) {
  const { notifications, channels, switches } = preferences.overview;
  const group = ({ about, label, channels, nested, locked }, note) =>
    element(
      "fieldset",
      { part: "preference", class: nested && "nested", disabled: locked },
      element("legend", {}, label, locked && element("small", {}, words.locked)),
      Object.entries(channels).map(([channel, on]) => {
        const input = element("input", {
          id: `${Object.entries(about)}:${channel}`,
          part: "switch",
          type: "checkbox",
          role: "switch",
          checked: preferences.pending(about, channel) ?? on,
          onchange: () => flip({ ...about, channel, enabled: input.checked }),
        });
        return element("label", {}, input, words.channels[channel] ?? channel);
      }),
      note && element("p", {}, note),
    );
  const whole = Object.entries(channels).filter(
    ([channel, on]) => !on || notifications.some((each) => channel in each.channels),
  );
  const everything = { about: {}, label: words.everything, channels: Object.fromEntries(whole) };
  const excepted = whole.some(
    ([channel, on]) => !on && switches.some((each) => each.channels[channel] && !each.locked),
  );
  return [group(everything, excepted && words.except), ...switches.map((each) => group(each))];
}
