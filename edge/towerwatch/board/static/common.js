// Whatever comes from the bus is only ever set as text.
export const $ = id => document.getElementById(id);
export const make = (tag, text = "", className = "") => Object.assign(document.createElement(tag), { textContent: text, className });
export const SIGNS = { asleep: "■", fatigued: "▲", offline: "✕", stale: "✕", unknown: "?", stopped: "–", vacant: "○", normal: "●" };
export const wordFor = status => `${SIGNS[status] ?? ""} ${status === "stale" ? "silent" : status}`;

export function lasting(seconds) {
  const minutes = Math.floor(seconds / 60);
  return seconds < 60 ? `${Math.max(Math.floor(seconds), 0)} s` : minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60}`;
}

export function tell(text, failed = false) {
  Object.assign($("receipt"), { textContent: `${new Date().toLocaleTimeString()}  ${text}`, className: failed ? "failed" : "" });
}

export async function post(path, { site, console }, fields) {
  tell(`Sending to ${console}…`);
  try {
    const response = await fetch(path, { method: "POST", body: JSON.stringify({ site, console, by: $("by").value.trim() || "supervisor", ...fields }) });
    tell(`${response.ok ? "" : "NOT DONE: "}${await response.text()}`, !response.ok);
  } catch {
    tell("NOT DONE: the board does not answer", true);
  }
}
