// The scale, from two marks on the picture and the width between them.

import { $, clamp, command, report, tell, write } from "./common.js";
import { frame } from "./live.js";

const SHORTEST_PX = 20;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const handles = [...document.querySelectorAll(".handle")];
const marks = []; // as shares of the picture

function place(i, x, y) {
  marks[i] = [clamp(x, 0, 1), clamp(y, 0, 1)];
  const [left, top] = marks[i].map((share) => `${100 * share}%`);
  Object.assign(handles[i].style, { left, top });
  $("#ruler line").setAttribute(`x${i + 1}`, left);
  $("#ruler line").setAttribute(`y${i + 1}`, top);
}

function measuring(on) {
  $("#ruler").hidden = $("#scale-form").hidden = !on;
  $("#views").hidden = on;
  $("#scale-form").elements.whole.checked = false;
  if (!on) return;
  $("#views [value=plain]").checked = true;
  scrollTo(0, 0);
}

handles.forEach((handle, i) => {
  place(i, 0.1 + 0.8 * i, 0.5);
  handle.onpointerdown = (event) => handle.setPointerCapture(event.pointerId);
  handle.onpointermove = (event) => {
    if (!handle.hasPointerCapture(event.pointerId)) return;
    const { left, top, width, height } = $("#picture").getBoundingClientRect();
    place(i, (event.clientX - left) / width, (event.clientY - top) / height);
  };
  handle.onkeydown = (event) => {
    if (!(event.key in ARROWS)) return;
    event.preventDefault();
    const [right, down] = ARROWS[event.key];
    place(i, marks[i][0] + right / frame.width, marks[i][1] + down / frame.height);
  };
});

$("#measure").onclick = () => measuring(true);
$("#scale-cancel").onclick = () => measuring(false);
$("#scale-form").onsubmit = (event) => {
  event.preventDefault();
  // Whether 1,800 or 1.800 has decimals depends on the country, so neither is taken.
  const typed = /^\s*(\d+(?:[.,]\d{1,2})?)\s*(?:mm)?\s*$/i.exec(event.target.elements.width.value);
  const px = Math.hypot((marks[1][0] - marks[0][0]) * frame.width, (marks[1][1] - marks[0][1]) * frame.height);
  if (!typed) return tell("That is no width", "Type the millimetres with no thousands separator, such as 1800 or 297.5.");
  if (px < SHORTEST_PX) return tell("The marks are too close", "Measure a longer width in the live picture.");
  const scale = +(typed[1].replace(",", ".") / px).toPrecision(5);
  report(command(event.target.elements.whole.checked ? "CorrectScale" : "Scale", { mm_per_px: scale }).then((text) => (measuring(false), text)));
};

export function showScale({ mm_per_px: scale }) {
  $("#whole-roll-scale").hidden = !scale;
  const whole = frame.width ? `, so the picture is ${Math.round(scale * frame.width)} mm wide` : "";
  write("#scale", scale ? `${scale} mm a pixel${whole}.` : "Not set. Without it, a roll has no length and no grade.");
}
