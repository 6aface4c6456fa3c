import { $, lasting, make, post, tell, wordFor } from "./common.js";

const SHIFT_MS = 8 * 3600e3;
const rows = document.querySelector("#history tbody");
let shownQuery, lastRow, requests = 0;

async function get(path, query) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const complain = error => tell(`The history cannot be read: ${error.message}`, true);

export async function drawTimeline(holder, { site, console }, since, until) {
  until = new Date(Math.min(until || Infinity, Date.now()));
  since = new Date(since || until - SHIFT_MS);
  const changes = await get("timeline", { site, console, since: since.toISOString(), until: until.toISOString() }).catch(complain) ?? [];
  // A board that has not run for that long shows what it has.
  if (1000 * changes[0]?.[0] > since) since = new Date(1000 * changes[0][0]);
  const bar = make("div", "", "timeline"), axis = make("div", "", "axis"), totals = make("div", "", "totals"), seconds = {};
  const share = timeMs => 100 * (timeMs - since) / (until - since);
  changes.forEach(([timeS, status], index) => {
    const fromMs = Math.max(1000 * timeS, since), toMs = 1000 * changes[index + 1]?.[0] || until;
    const part = bar.appendChild(make("span", "", status));
    Object.assign(part.style, { left: `${share(fromMs)}%`, width: `${share(toMs) - share(fromMs)}%` });
    part.title = `${status} from ${new Date(fromMs).toLocaleTimeString()}`;
    seconds[status] = (seconds[status] ?? 0) + (toMs - fromMs) / 1000;
  });
  const style = { hour: "2-digit", minute: "2-digit", hourCycle: "h23", ...until - since > 86400e3 && { day: "numeric", month: "short" } };
  for (const quarter of [0, 1, 2, 3, 4]) axis.append(make("span", new Date(+since + (until - since) * quarter / 4).toLocaleString([], style)));
  for (const [status, total] of Object.entries(seconds)) totals.append(make("span", `${wordFor(status)} ${lasting(total)}`, status));
  holder.replaceChildren(bar, axis, totals);
}

export function askVerdict(place, alarmId) {
  const dialog = $("verdict"), form = dialog.querySelector("form");
  dialog.querySelector("h2").textContent = `Alarm ${alarmId} at ${place.console}`;
  form.reset();
  // Enter in the note must not choose for the supervisor.
  form.note.onkeydown = event => event.key !== "Enter";
  dialog.returnValue = "";
  dialog.onclose = async () => {
    if (!dialog.returnValue) return;
    await post("verdict", place, { alarm_id: alarmId, true: dialog.returnValue === "true", note: form.note.value });
    if (!$("history").hidden) load(shownQuery);
  };
  dialog.showModal();
}

function rowFor(entry) {
  const what = { event: `${entry.subject === "controller" ? "fatigue" : entry.subject} ${entry.what}`, audit: `command: ${entry.what}`, verdict: `verdict: ${entry.what}` };
  const time = new Date(1000 * entry.time_s).toLocaleString("sv"), row = make("tr"), verdict = make("td");
  const cells = [time, entry.console + (entry.simulated ? " (simulated)" : ""), what[entry.kind], entry.state, entry.detail, entry.by, entry.alarm_id];
  row.append(...cells.map(text => make("td", text)), verdict);
  if (entry.kind === "event" && entry.what !== "cleared") {
    verdict.append(entry.verdict ? `${entry.verdict}${entry.note ? `: ${entry.note}` : ""} ` : "");
    verdict.appendChild(make("button", "Mark")).onclick = () => askVerdict(entry, entry.alarm_id);
  }
  return row;
}

async function load(query, before) {
  const request = ++requests;
  const page = await get("history", { ...query, ...before && { before_s: before.time_s, before_id: before.id } }).catch(complain);
  if (!page || request !== requests) return;
  if (!before) rows.replaceChildren();
  rows.append(...page.rows.map(rowFor));
  if (!rows.children.length) rows.appendChild(make("tr")).append(Object.assign(make("td", "Nothing matches."), { colSpan: 8 }));
  [shownQuery, lastRow, $("older").hidden] = [query, page.rows.at(-1), !page.more];
}

export function showHistory(places, site) {
  const query = Object.fromEntries(new FormData($("filter")));
  for (const edge of ["since", "until"]) query[edge] &&= new Date(query[edge]).toISOString();
  query.console = query.console.trim();
  if (site) query.site = site;
  $("consoles").replaceChildren(...places.map(place => new Option(place.console)));
  $("export").href = `history.csv?${new URLSearchParams(query)}`;
  $("shift").replaceChildren();
  const place = places.find(place => place.console === query.console && (!site || place.site === site));
  if (place) drawTimeline($("shift"), place, Date.parse(query.since), Date.parse(query.until));
  load(query);
}

$("older").onclick = () => load(shownQuery, lastRow);
