// The pattern runs in the audio graph, since a background tab's timers are slowed.
import { $ } from "./common.js";

const PATTERNS = { asleep: [880, 3], fatigued: [620, 1], fault: [440, 0.5] };
const audio = new AudioContext();
const tone = new OscillatorNode(audio, { type: "triangle" }), beat = new OscillatorNode(audio, { type: "square" });
const pulsed = new GainNode(audio, { gain: 0.5 }), volume = new GainNode(audio, { gain: 0 });
beat.connect(new GainNode(audio, { gain: 0.5 })).connect(pulsed.gain);
tone.connect(pulsed).connect(volume).connect(audio.destination);
tone.start();
beat.start();
let testUntilMs = 0;

export function sound(severity) {
  if (Date.now() < testUntilMs) severity = "asleep";
  if (severity) [tone.frequency.value, beat.frequency.value] = PATTERNS[severity];
  volume.gain.value = severity ? 0.6 : 0;
  document.body.dataset.sound = severity ?? "";
  $("muted").hidden = audio.state === "running";
}

for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => audio.resume());
$("test-sound").onclick = () => testUntilMs = Date.now() + 1500;
