// A constructed sheet, which a page's Content-Security-Policy needs no exception for.

export const styles = new CSSStyleSheet();
styles.replaceSync(`
:host {
  display: inline-block;
  --accent: var(--recado-accent, light-dark(#0f766e, #2dd4bf));
  --paper: var(--recado-background, light-dark(#fff, #1b1e25));
  --ink: var(--recado-text, light-dark(#171a21, #eceef2));
  --muted: var(--recado-muted, light-dark(#5d6573, #a0a8b6));
  --line: var(--recado-border, light-dark(#e7e9ee, #2e333d));
  --wash: color-mix(in srgb, var(--ink) 6%, transparent);
  --target: 32px;
  --gap: 4px;
}
:host([hidden]), [hidden] { display: none !important; }
:host([theme=light]) { color-scheme: light; }
:host([theme=dark]) { color-scheme: dark; }
:host([theme=auto]) { color-scheme: light dark; }
* { box-sizing: border-box; }
h2, p, ul { margin: 0; padding: 0; }
button, a { font: inherit; color: inherit; text-decoration: none; cursor: pointer; }
button { padding: 0; border: 0; background: none; }
svg {
  width: 18px; height: 18px; fill: none; stroke: currentColor;
  stroke-width: 1.8; stroke-linecap: round; stroke-linejoin: round;
}
:focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
.spoken { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }

[part=bell], [part=action] { display: grid; place-items: center; flex: none; }
[part=bell] { position: relative; width: 40px; height: 40px; border-radius: 50%; }
[part=bell] svg { width: 24px; height: 24px; }
[part=action] { width: var(--target); height: var(--target); border-radius: 8px; color: var(--muted); }
[part=bell]:hover, [aria-expanded=true], [part=action]:hover, [part=more]:hover { background: var(--wash); }
[part=badge] {
  position: absolute; top: 0; left: 21px; min-width: 18px; padding: 0 5px; border-radius: 9px;
  font: 600 11px/18px var(--recado-font, system-ui, sans-serif);
  color: #fff; background: var(--recado-badge, #dc2644);
}

[part=panel] {
  inset: auto; margin: 0; padding: 0; overflow: hidden; outline: 0; flex-direction: column;
  width: min(var(--recado-width, 400px), 100vw - 16px);
  max-height: min(var(--recado-height, 600px), var(--room));
  font: 14px/1.45 var(--recado-font, system-ui, sans-serif); text-align: start; white-space: normal;
  color: var(--ink); background: var(--paper);
  border: 1px solid var(--line); border-radius: var(--recado-radius, 14px);
  box-shadow: 0 18px 44px -12px #0004, 0 2px 6px #0001;
}
[part=panel]:popover-open { display: flex; }
header { display: flex; align-items: center; gap: 2px; padding: 10px; border-bottom: 1px solid var(--line); }
h2 { flex: 1; padding-left: 6px; font-size: 16px; font-weight: 650; letter-spacing: -.01em; }
.content { overflow-y: auto; overscroll-behavior: contain; scrollbar-width: thin; }

li { position: relative; display: block; padding: 12px 16px 12px 32px; overflow-wrap: anywhere; }
li + li, fieldset + fieldset, [part=more] { border-top: 1px solid var(--line); }
[part~=unread] { background: color-mix(in srgb, var(--accent) 5%, transparent); }
li:hover { background: var(--wash); }
[part=dot] { position: absolute; top: 18px; left: 15px; width: 8px; height: 8px; border-radius: 50%; background: var(--accent); }
[part=title] { display: block; text-align: start; font-weight: 500; outline: 0; }
[part~=unread] [part=title] { font-weight: 650; }
[part=title]::after { content: ""; position: absolute; inset: 0; }
[part=title]:focus-visible::after { outline: 2px solid var(--accent); outline-offset: -2px; }
[part=body] { margin-top: 2px; color: var(--muted); white-space: pre-line; }
time { display: block; margin-top: 6px; font-size: 12px; color: var(--muted); }
/* As wide as both buttons, so that a second tap where "read" was doesn't reach the link. */
.actions { position: absolute; right: 10px; bottom: 3px; display: flex; justify-content: end; gap: var(--gap); width: calc(2 * var(--target) + var(--gap)); }
.gone { visibility: hidden; }
[part~=removed] > p { position: absolute; inset: 0 16px 0 24px; display: flex; align-items: center; gap: 8px; color: var(--muted); }
[part~=removed] > p > button { min-height: var(--target); padding: 0 8px; border-radius: 8px; font-weight: 600; color: var(--accent); }
@media (hover: hover) { li:not(:hover, :focus-within) .actions { opacity: 0; } }
[part=more] { width: 100%; padding: 12px; font-weight: 600; color: var(--accent); outline-offset: -2px; }

[part=empty] { display: grid; justify-items: center; gap: 4px; padding: 48px 24px; color: var(--muted); text-align: center; }
[part=empty] b { color: var(--ink); }
[part=empty] svg { width: 52px; height: 52px; margin-bottom: 8px; padding: 13px; border-radius: 50%; background: var(--wash); }
[part=error] { position: sticky; top: 0; z-index: 1; display: flex; align-items: center; justify-content: space-between; padding: 4px 16px; background: color-mix(in srgb, #dc2644 14%, var(--paper)); }
[part=error] button { min-height: var(--target); font-weight: 600; text-decoration: underline; }

fieldset { display: flex; flex-wrap: wrap; gap: 8px 20px; min-width: 0; margin: 0; padding: 14px 16px; border: 0; }
fieldset:first-of-type { background: color-mix(in srgb, var(--ink) 3%, transparent); }
fieldset.nested { margin-inline-start: 20px; }
.nested legend { font-weight: 400; }
fieldset p { width: 100%; font-size: 12px; color: var(--muted); }
legend { float: left; width: 100%; padding: 0; font-weight: 600; }
legend small { float: right; font-size: 12px; font-weight: 400; color: var(--muted); }
label { display: flex; align-items: center; gap: 8px; min-height: 24px; color: var(--muted); cursor: pointer; }
input {
  appearance: none; width: 32px; height: 18px; margin: 0; border-radius: 9px; cursor: inherit;
  background: radial-gradient(circle, var(--paper) 6.5px, transparent 7.5px) left / 18px no-repeat;
  background-color: color-mix(in srgb, var(--muted) 70%, var(--paper));
}
input:checked { background-color: var(--accent); background-position: right; }
fieldset:disabled label { opacity: .6; cursor: default; }
@media (pointer: coarse), (max-width: 480px) {
  :host { --target: 44px; --gap: 8px; }
  header { padding-block: 4px; }
  time { margin: 16px 0 4px; }
  fieldset { row-gap: 0; padding-bottom: 4px; }
  fieldset p { padding-bottom: 10px; }
  label, [part=more] { min-height: var(--target); }
}
@media (forced-colors: active) { input { appearance: auto; } [part=dot] { background: CanvasText; } }
@media (prefers-reduced-motion: no-preference) {
  [part=panel] { transition: opacity .12s, translate .12s; @starting-style { opacity: 0; translate: 0 -4px; } }
}
`);
