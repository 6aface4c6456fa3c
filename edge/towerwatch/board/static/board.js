import { $, SIGNS, lasting, make, post, wordFor } from "./common.js";
import { askVerdict, drawTimeline, showHistory } from "./history.js";
import { sound } from "./sound.js";

const DEAD_AFTER_MS = 3000, SMALLEST_PX = [150, 76], ROOMY_PX = [190, 104], GAP_PX = 6, HIGH_DROWSINESS = 0.8;
const tiles = new Map(), elements = new Map();
let order = [], selected, problems = {}, heardMs = Date.now(), connected = true, hushed, columns = 1;

const sounding = tile => tile.alarms.filter(alarm => !alarm.acknowledged);
const setText = (element, text) => { if (element.textContent !== text) element.textContent = text; };
const isDead = () => !connected || Date.now() - heardMs > DEAD_AFTER_MS;

// With the board or the broker gone, nothing is known of any console but the alarms that were open.
function asKnown(tile) {
  if (!isDead() && !problems.broker) return tile;
  const worst = ["asleep", "fatigued"].includes(tile.worst) ? tile.worst : "stale";
  return { ...tile, status: "stale", worst, since_s: null, reasons: [], flags: tile.flags.filter(flag => flag === "simulated"), sensors: {}, drowsiness: null, trend: [] };
}

function connect() {
  const socket = new WebSocket(`ws://${location.host}/live`);
  let first = true;
  socket.onclose = () => { connected = false; refresh(); setTimeout(connect, 1000); };
  socket.onmessage = ({ data }) => {
    const news = JSON.parse(data);
    if (first) { tiles.clear(); news.order ??= []; }
    [heardMs, connected, first, problems] = [Date.now(), true, false, news];
    for (const [key, tile] of Object.entries(news.tiles)) { tiles.set(key, tile); draw(key); }
    if (news.order) arrange(news.order, news.tiles);
    refresh();
  };
}

function newElement(key) {
  const element = make("div", "", "tile"), top = make("div", "", "top"), foot = make("div", "", "foot");
  const trend = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  trend.setAttribute("viewBox", "-1 -1 46 12");
  trend.setAttribute("preserveAspectRatio", "none");
  trend.append(document.createElementNS(trend.namespaceURI, "path"));
  const headline = make("div", "", "top");
  top.append(make("span", "", "name"), make("span", "", "lasting"));
  headline.append(make("span", "", "word"), make("span", "", "sim"));
  foot.append(make("span", "", "sensors"), trend);
  element.append(top, headline, make("div", "", "why"), foot, make("button", "Acknowledge"));
  Object.assign(element, { tabIndex: 0, role: "group" }).dataset.key = key;
  element.onclick = ({ target }) => target.matches("button") ? acknowledge(key) : select(key);
  elements.set(key, element);
  return element;
}

function whyOf(tile) {
  const open = tile.worst === tile.status ? [] : [wordFor(tile.status).toUpperCase(), "alarm open"];
  const faults = tile.alarms.filter(alarm => alarm.severity === "fault" && alarm.id !== "box").flatMap(alarm => alarm.reasons);
  const acknowledged = tile.alarms.length && !sounding(tile).length ? ["✓ acknowledged"] : [];
  const flags = tile.flags.filter(flag => flag !== "simulated");
  const drowsiness = tile.drowsiness === null ? [] : [`drowsiness ${tile.drowsiness.toFixed(1)}`];
  const reasons = tile.reasons.filter(reason => reason !== "drowsiness" || !drowsiness.length);
  return [...new Set([...open, ...acknowledged, ...flags, ...reasons, ...faults, ...drowsiness])].join(" · ");
}

function draw(key) {
  const tile = asKnown(tiles.get(key)), element = elements.get(key) ?? newElement(key), part = name => element.querySelector(name);
  const marks = { sounding: sounding(tile).length, selected: key === selected, unheard: tile.worst !== tile.status };
  element.className = ["tile", tile.worst, ...Object.keys(marks).filter(mark => marks[mark])].join(" ");
  setText(part(".sim"), tile.flags.includes("simulated") ? "sim" : "");
  element.ariaLabel = `${key}: ${tile.worst}`;
  element.title = `${key}\n${whyOf(tile)}`;
  setText(part(".name"), tile.console);
  drawClock(element, tile);
  setText(part(".word"), wordFor(tile.worst).toUpperCase());
  part(".why").classList.toggle("drowsy", tile.worst === "normal" && tile.drowsiness >= HIGH_DROWSINESS);
  setText(part(".why"), whyOf(tile));
  const sensors = Object.entries(tile.sensors).map(([kind, status]) => `${kind.slice(0, 3)}${{ ok: "✓", poor: "!", lost: "✕" }[status] ?? "…"}`);
  setText(part(".sensors"), sensors.join(" "));
  // PERCLOS over the last quarter of an hour; the top is 0.3.
  const points = tile.trend.map((value, index) => value === null ? "" :
    `${tile.trend[index - 1] == null ? "M" : "L"}${45 - tile.trend.length + index} ${10 - 10 * Math.min(value / 0.3, 1)}h0`);
  part("path").setAttribute("d", points.join(""));
  part("button").hidden = !sounding(tile).length;
  if (key === selected) drawPanel();
}

function arrange(newOrder, changed) {
  const holder = $("tiles"), focused = document.activeElement, resized = newOrder.length !== order.length;
  order = newOrder;
  for (const [key, element] of elements) if (!tiles.has(key)) { element.remove(); elements.delete(key); }
  if (!tiles.has(selected)) $("panel").hidden = true;
  let next = holder.firstElementChild;
  for (const key of order) {
    // Only a changed tile can have moved. Stepping over it spares moving all the others past it.
    while (next && next !== elements.get(key) && next.dataset.key in changed) next = next.nextElementSibling;
    if (elements.get(key) === next) next = next.nextElementSibling;
    else holder.insertBefore(elements.get(key), next);
  }
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (resized) fit();
}

// The largest tiles at which the whole fleet fits; a larger fleet scrolls, with its worst on top.
function fit() {
  const holder = $("tiles"), count = Math.max(order.length, 1);
  const sizeAt = across => [(holder.offsetWidth - GAP_PX) / across - GAP_PX, (holder.offsetHeight - GAP_PX) / Math.ceil(count / across) - GAP_PX];
  const textPx = ([width, height]) => Math.min(width / 12, height / 6.4, 56);
  columns = Array.from({ length: Math.min(count, 30) }, (_, index) => index + 1).reduce((best, across) => textPx(sizeAt(across)) > textPx(sizeAt(best)) ? across : best);
  let size = sizeAt(columns);
  if (size.some((side, axis) => side < SMALLEST_PX[axis])) {
    columns = Math.max(Math.floor(holder.offsetWidth / ROOMY_PX[0]), 1);
    size = [sizeAt(columns)[0], ROOMY_PX[1]];
  }
  for (const [name, value] of Object.entries({ columns, row: `${Math.floor(size[1])}px`, text: `${textPx(size)}px` })) holder.style.setProperty(`--${name}`, value);
}

let lastTrouble = "", lastCounts = "", clockedMs = 0;
function refresh() {
  const trouble = isDead() ? "THE BOARD IS NOT ANSWERING. No console is being watched here."
    : problems.broker ? `NO BROKER. No console is being watched here: ${problems.broker}` : "";
  if (trouble !== lastTrouble) for (const key of tiles.keys()) draw(key);
  hushed &&= !!trouble;
  [lastTrouble, $("dead").hidden, $("hush").hidden, $("gaps").hidden] = [trouble, !trouble, hushed, !problems.history];
  setText($("dead").firstChild, trouble);
  setText($("gaps"), problems.history ?? "");

  const known = order.map(key => asKnown(tiles.get(key))), alarms = known.flatMap(sounding);
  const counts = Object.keys(SIGNS).map(status => [status, known.filter(tile => tile.worst === status).length]).filter(([, count]) => count);
  if (`${counts}` !== lastCounts) $("counts").replaceChildren(...counts.map(([status, count]) => make("span", `${count} ${wordFor(status).slice(2)}`, status)));
  lastCounts = `${counts}`;
  const worst = ["asleep", "fatigued", "fault"].find(severity => alarms.some(alarm => alarm.severity === severity));
  sound(isDead() && hushed ? null : worst ?? (trouble && !hushed ? "fault" : null));
  document.title = `${trouble ? "NOT WATCHING · " : ""}${alarms.length ? `(${alarms.length}) ` : ""}towerwatch board`;

  const unseen = order.filter(key => sounding(tiles.get(key)).length && !isOnScreen(elements.get(key)));
  $("waiting").hidden = !unseen.length;
  setText($("waiting").firstChild, `${unseen.length} with an unacknowledged alarm out of view`);
  $("go-to-alarm").onclick = () => { show("tiles"); elements.get(unseen[0]).focus(); };
  if (Date.now() - clockedMs < 900) return;
  clockedMs = Date.now();
  known.forEach((tile, index) => drawClock(elements.get(order[index]), tile));
}

const drawClock = (element, tile) => setText(element.querySelector(".lasting"), tile.since_s ? lasting(Date.now() / 1000 - tile.since_s) : "");

function isOnScreen(element) {
  const frame = $("tiles").getBoundingClientRect(), { top, bottom } = element.getBoundingClientRect();
  return frame.height > 0 && (top + bottom) / 2 > frame.top && (top + bottom) / 2 < frame.bottom;
}

function acknowledge(key) {
  const tile = tiles.get(key), ids = sounding(tile).map(alarm => alarm.id);
  if (ids.length) post("command", tile, { action: "ack", alarm_ids: ids });
}

function select(key) {
  const before = selected;
  [selected, $("panel").hidden] = [key, !key];
  for (const changed of [before, key]) if (tiles.has(changed)) draw(changed);
  if (!key) return elements.get(before)?.focus();
  $("handover").reset();
  $("recent").replaceChildren();
  drawTimeline($("recent"), tiles.get(key));
  ($("ack").disabled ? $("close-panel") : $("ack")).focus();
}

let listedAlarms;
function drawPanel() {
  const tile = asKnown(tiles.get(selected));
  setText($("panel").querySelector("h2"), `${tile.site} / ${tile.console}`);
  const sensors = Object.entries(tile.sensors).map(pair => pair.join(" "));
  setText($("about"), [wordFor(tile.worst).toUpperCase(), whyOf(tile), ...sensors].filter(Boolean).join(" · "));
  $("ack").disabled = !sounding(tile).length;
  if (listedAlarms === (listedAlarms = JSON.stringify([selected, tile.alarms]))) return;
  $("alarms").replaceChildren(...tile.alarms.map(alarm => {
    const what = alarm.severity === "fault" ? `${alarm.subject} fault` : alarm.severity;
    const item = make("li", `${what}: ${alarm.reasons.join(", ")}${alarm.acknowledged ? " (acknowledged)" : ""} `);
    if (alarm.id !== "box") item.appendChild(make("button", "True or false…")).onclick = () => askVerdict(tile, alarm.id);
    return item;
  }));
}

function show(view, site) {
  for (const name of ["tiles", "history"]) [$(name).hidden, $(`show-${name}`).ariaPressed] = [name !== view, name === view];
  if (view === "history") showHistory([...tiles.values()], site);
}

const command = (action, fields) => { post("command", tiles.get(selected), { action, ...fields }); return false; };
$("ack").onclick = () => acknowledge(selected);
$("shelve").onsubmit = ({ target }) => command("shelve", { duration_s: +target.querySelector("select").value });
$("handover").onsubmit = ({ target }) => command("handover", { controller: target.querySelector("input").value || null });
$("close-position").onclick = () => command("close");
$("open-position").onclick = () => command("open");
$("close-panel").onclick = () => select();
$("hush").onclick = () => { hushed = true; refresh(); };
$("show-tiles").onclick = () => show("tiles");
$("show-history").onclick = $("filter").onsubmit = () => { show("history"); return false; };
$("its-history").onclick = () => {
  const { site, console } = tiles.get(selected);
  $("filter").reset();
  $("filter").console.value = console;
  select();
  show("history", site);
};
$("by").value = localStorage.by ?? "";
$("by").onchange = () => localStorage.by = $("by").value;

addEventListener("keydown", event => {
  if ($("verdict").open || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") return select();
  if (event.target.matches("input, select") || $("tiles").hidden) return;
  const key = event.target.closest(".tile")?.dataset.key, step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  if (step) elements.get(order[key ? order.indexOf(key) + step : 0])?.focus();
  else if (event.key === "Enter" && event.target.matches(".tile")) select(key);
  else if (event.key.toLowerCase() === "a" && !event.repeat && (key ?? selected)) acknowledge(key ?? selected);
  else return;
  event.preventDefault();
});

new ResizeObserver(fit).observe($("tiles"));
connect();
setInterval(refresh, 250);
