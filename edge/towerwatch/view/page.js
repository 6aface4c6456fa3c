const $ = id => document.getElementById(id);
const make = (tag, text, className = "") => Object.assign(document.createElement(tag), { textContent: text, className });
const KSS = ["extremely alert", "very alert", "alert", "rather alert", "neither alert nor sleepy", "some signs of sleepiness",
  "sleepy, no effort to stay awake", "sleepy, some effort", "very sleepy, fighting sleep"];
const SILENT_MS = 2000, SETUP_S = 120, STRIPS_S = 25, SHUT_S = 8;
const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d");
let socket, news, sight, sizePx, heardMs = 0, pictureMs = 0, audio;
let steps = [], stepEndsMs = 0, ratedMs = Date.now();

function tone() {
  audio ??= new AudioContext();
  const oscillator = new OscillatorNode(audio, { frequency: 660 });
  oscillator.connect(new GainNode(audio, { gain: .2 })).connect(audio.destination);
  oscillator.start();
  oscillator.stop(audio.currentTime + .3);
}

function connect() {
  socket = new WebSocket(new URL("live", location.href.replace(/^http/, "ws")));
  socket.onclose = () => { endSetup(); setTimeout(connect, 1000); };
  socket.onmessage = async ({ data }) => {
    heardMs = Date.now();
    if (data instanceof Blob) return draw(await createImageBitmap(data));
    const message = JSON.parse(data);
    if (message.finding) return showFinding(message.finding);
    if (message.rated) return showRating(message);
    news = message;
    sight = news.sights.at(-1) ?? sight;
    sizePx = news.size_px ?? sizePx;
    showNews();
  };
}

const send = request => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(request));

function draw(picture) {
  pictureMs = Date.now();
  const zoom = 1280 / Math.max(...sizePx), [width, height] = sizePx.map(side => side * zoom);
  Object.assign(canvas, { width, height });
  pen.drawImage(picture, 0, 0, width, height);
  picture.close();
  pen.font = "bold 22px system-ui, sans-serif";
  pen.lineWidth = 3;
  const box = (colour, label, left, top, right, bottom, dashes = []) => {
    pen.strokeStyle = pen.fillStyle = colour;
    pen.setLineDash(dashes);
    pen.strokeRect(left, top, right - left, bottom - top);
    pen.fillText(label, left + 6, top + 24);
  };
  const [left, top, right, bottom] = news.seat ?? [0, 0, 1, 1];
  box("#ff7bf2", news.seat ? "seat" : "seat: the whole picture, its middle first",
    left * width + 2, top * height + 2, right * width - 2, bottom * height - 2, [12, 8]);
  if (sight.face_box_px) box("#fff", "face", ...sight.face_box_px.map(edge => edge * zoom));
  const colour = { true: "#ff6b6b", false: "#3fb950", null: "#f2b01e" }[sight.closed];
  for (const [, , , x, y, side] of sight.eyes)
    box(colour, "", ...[x - side / 2, y - side / 2, x + side / 2, y + side / 2].map(edge => edge * zoom), sight.closed === false ? [] : [5, 4]);
}

function showNews() {
  const { state } = news, number = (value, digits = 0, unit = "") => value == null ? "–" : value.toFixed(digits) + unit;
  if (!state) return;
  const shown = state.nudge && state.state !== "asleep" ? "nudge" : state.state;
  $("console").textContent = state.console + (state.simulated ? " (simulated)" : "");
  Object.assign($("state"), { textContent: shown, className: shown });
  $("reasons").textContent = state.reasons.join(", ").replaceAll("_", " ");
  const rows = {};
  if (sight && Date.now() - pictureMs < SILENT_MS) {
    const why = sight.problem ?? sight.unobserved?.replaceAll("_", " ") ?? "nobody is seen";
    rows["Eyes"] = sight.closed === null ? `not observed: ${why}` : `${sight.closed ? "shut" : "open"}, P(shut) ${number(sight.closed_probability, 2)}`;
    rows["Head"] = `${number(sight.pitch_deg, 0, "°")} down, ${number(sight.yaw_deg, 0, "°")} to the picture's right`;
    rows["Mouth opening"] = number(sight.mouth_opening, 2);
    rows["Face height"] = number(sight.face_box_px && sight.face_box_px[3] - sight.face_box_px[1], 0, " px");
  }
  rows["PERCLOS"] = number(state.perclos, 2);
  rows["Drowsiness"] = number(state.drowsiness, 2);
  rows["Blinks a minute"] = number(state.blinks_per_min);
  rows["Microsleeps, yawns"] = `${state.microsleeps}, ${number(state.yawns)}`;
  for (const [kind, sensor] of Object.entries(state.sensors))
    if (sensor.status !== "off") rows[kind] = [sensor.status, sensor.rate_hz && number(sensor.rate_hz, 0, " Hz"), sensor.detail].filter(Boolean).join(", ");
  $("measures").replaceChildren(...Object.entries(rows).flatMap(([name, value]) => [make("dt", name), make("dd", value)]));
  const electrodes = Object.entries(news.electrodes ?? {});
  $("eeg").hidden = !electrodes.length;
  $("electrodes").replaceChildren(...electrodes.map(([name, contact]) =>
    contact === "good" ? make("li", `${name} ✓`) : make("li", `${name} ${contact}`, "bad")));
}

function nextStep() {
  const step = steps.shift();
  if (!step) return endSetup();
  tone();
  send({ do: "begin", name: step.name, task: step.task });
  stepEndsMs = Date.now() + 1000 * step.seconds;
  $("prompt").dataset.text = step.prompt;
  tick();
}

function endSetup() {
  if (stepEndsMs) { tone(); send({ do: "begin" }); }
  steps = [];
  stepEndsMs = 0;
  tick();
}

$("start").onclick = () => {
  const screens = Math.min(Math.max(+$("screens").value | 0, 1), 6);
  steps = Array.from({ length: screens }, (_, index) => ({
    name: `Screen ${index + 1}`, task: "screen", seconds: Math.min((SETUP_S - STRIPS_S - SHUT_S) / screens, 45),
    prompt: `Look over screen ${index + 1} of ${screens}, from top to bottom`,
  }));
  steps.push({ name: "Strips", task: "strips", seconds: STRIPS_S, prompt: "Read the flight strips" },
    { name: "Shut eyes", task: "shut", seconds: SHUT_S, prompt: "Face the main screen, and shut your eyes until the tone" });
  $("findings").replaceChildren();
  nextStep();
};
$("skip").onclick = nextStep;
$("stop").onclick = endSetup;

function showFinding({ check, status, detail, fix }) {
  const item = make("li", "", status);
  item.append(make("strong", `${check}: ${status.toUpperCase()}. `), `${detail[0].toUpperCase()}${detail.slice(1)}.`, make("p", fix ?? ""));
  $("findings").append(item);
}

function showRating({ rated, kept }) {
  $("rated").textContent = kept ? `KSS ${rated} was recorded at ${new Date().toLocaleTimeString()}.`
    : `KSS ${rated} was NOT kept: the console is not recording, or did not answer.`;
  ratedMs = Date.now();
}

KSS.forEach((words, index) => {
  const button = $("scale").appendChild(make("button", `${index + 1} ${words}`));
  button.onclick = () => send({ do: "rate", value: index + 1 });
});
$("every").onchange = () => { ratedMs = Date.now(); tone(); };

function tick() {
  const nowMs = Date.now(), connected = nowMs - heardMs < SILENT_MS;
  $("lost").hidden = connected && nowMs - pictureMs < SILENT_MS;
  $("lost").textContent = connected ? "No picture from the camera" : "No connection to the console";
  if (!connected) Object.assign($("state"), { textContent: "not connected", className: "" });
  $("start").hidden = !!stepEndsMs;
  $("prompt").hidden = $("skip").hidden = $("stop").hidden = !stepEndsMs;
  $("prompt").textContent = `${$("prompt").dataset.text} (${Math.ceil((stepEndsMs - nowMs) / 1000)} s)`;
  if (stepEndsMs && nowMs >= stepEndsMs) nextStep();
  const due = +$("every").value > 0 && nowMs - ratedMs >= 60000 * $("every").value;
  if (due && $("due").hidden) tone();
  $("due").hidden = !due;
  document.title = due ? "Time to rate" : "towerwatch view";
}

connect();
setInterval(tick, 250);
