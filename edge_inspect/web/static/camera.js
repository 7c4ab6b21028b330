// Sliders for the controls that the camera has.

import { $, capital, clamp, command, element, slider, write } from "./common.js";

const NAMES = ["exposure", "gain", "focus"];
const LONGEST_EXPOSURE = 1000; // tenths of a millisecond: a longer one would starve the line of frames

let built = "";
let sliders = {};

function control(name, { value, lowest, highest, step }) {
  // Exposure spans decades, so its slider is logarithmic.
  const exposure = name === "exposure";
  const [toPlace, fromPlace] = exposure ? [Math.log1p, Math.expm1] : [Number, Number];
  const top = exposure ? Math.min(highest, Math.max(LONGEST_EXPOSURE, value)) : highest;
  const [min, max, grain] = [toPlace(lowest), toPlace(top), step || 1];
  const input = element("input", { type: "range", name, min, max, step: exposure ? (max - min) / 200 : grain });
  const output = element("output");
  $("#controls").append(element("label", { className: "slider" }, capital(name), output, input));
  return slider(input, output, {
    toPlace,
    toValue: (place) => clamp(lowest + grain * Math.round((fromPlace(place) - lowest) / grain), lowest, highest),
    describe: (taken) => (exposure ? `${+(taken / 10).toPrecision(3)} ms` : `${+taken.toFixed(2)}`),
    send: (wanted) => command("Adjust", { control: name, value: wanted }).then(() => ""),
  });
}

export function showControls({ camera, fabric, calibration }) {
  const names = NAMES.filter((name) => name in camera);
  const layout = JSON.stringify(names.map((name) => [name, camera[name].lowest, camera[name].highest]));
  if (layout !== built) {
    built = layout;
    $("#controls").replaceChildren();
    sliders = Object.fromEntries(names.map((name) => [name, control(name, camera[name])]));
  }
  for (const name of names) sliders[name](camera[name].value);
  for (const input of $("#controls").querySelectorAll("input")) input.disabled = calibration !== null;
  $("#keep-camera").hidden = !names.length;
  const caution = fabric && `A change here halts inspection until you calibrate again or undo it: ${fabric} was learnt without it.`;
  write("#controls-hint", names.length ? caution : "This camera's exposure and focus cannot be set from here.");
}
