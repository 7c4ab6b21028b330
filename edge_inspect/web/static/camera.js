// Sliders for the controls that the camera has.

import { $, capital, clamp, command, element, report, write } from "./common.js";

const NAMES = ["exposure", "gain", "focus"];
const LONGEST_EXPOSURE = 1000; // tenths of a millisecond: a longer one would starve the line of frames

let built = "";
let sliders = {};
let unlocked = false;

// The station's value moves the slider, except while a finger holds it or its command is under way.
function slider(input, output, { toValue, toPlace, describe, send }) {
  let heldUntil = 0;
  input.oninput = () => {
    heldUntil = performance.now() + 5000;
    output.textContent = describe(toValue(input.valueAsNumber));
  };
  input.onchange = async () => {
    heldUntil = Infinity;
    await report(send(toValue(input.valueAsNumber)));
    heldUntil = performance.now() + 800;
  };
  return (value) => {
    if (performance.now() < heldUntil) return;
    if (toValue(input.valueAsNumber) !== value) input.value = toPlace(value);
    output.textContent = describe(value);
  };
}

function control(name, { value, lowest, highest, step }) {
  // Exposure spans decades, so its slider is logarithmic.
  const exposure = name === "exposure";
  const [toPlace, fromPlace] = exposure ? [Math.log1p, Math.expm1] : [Number, Number];
  const top = exposure ? Math.min(highest, Math.max(LONGEST_EXPOSURE, value)) : highest;
  const [min, max, grain] = [toPlace(lowest), toPlace(top), step || 1];
  const notch = exposure ? "any" : grain;
  const input = element("input", { type: "range", ariaLabel: capital(name), min, max, step: notch });
  const output = element("output");
  $("#controls").append(element("div", { className: "slider" }, capital(name), output, input));
  return slider(input, output, {
    toPlace,
    toValue: (place) => clamp(lowest + grain * Math.round((fromPlace(place) - lowest) / grain), lowest, highest),
    describe: (taken) => (exposure ? `${+(taken / 10).toPrecision(3)} ms` : `${+taken.toFixed(2)}`),
    send: (wanted) => command("Adjust", { control: name, value: wanted }).then(() => ""),
  });
}

export function showControls({ camera, state, fabric, calibration }) {
  const names = NAMES.filter((name) => name in camera);
  const layout = JSON.stringify(names.map((name) => [name, camera[name].lowest, camera[name].highest]));
  if (layout !== built) {
    built = layout;
    $("#controls").replaceChildren();
    sliders = Object.fromEntries(names.map((name) => [name, control(name, camera[name])]));
  }
  for (const name of names) sliders[name](camera[name].value);
  // A thumb that only scrolls past a slider must not halt inspection.
  unlocked &&= calibration === null;
  const inUse = fabric && state !== "uncalibrated" && calibration === null;
  const locked = inUse && !unlocked;
  for (const input of $("#controls").querySelectorAll("input")) input.disabled = locked || calibration !== null;
  $("#unlock").hidden = !(locked && names.length);
  $("#keep-camera").hidden = !names.length;
  const caution = inUse ? "A change halts inspection until you calibrate again, or undo it." : "";
  write("#controls-hint", names.length ? caution : "This camera's exposure and focus cannot be set from here.");
}

$("#unlock").onclick = () => (unlocked = true);
$("#go-back").addEventListener("click", () => (unlocked = false));
addEventListener("hashchange", () => (unlocked = false));
