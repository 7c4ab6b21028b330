// The state in large type, with the buttons that it calls for.

import { $, command, element, report, sentence, write } from "./common.js";

const STOPS = {
  strong: "A strong defect passed.",
  kind: "A defect of a kind that stops the machine passed.",
  size: "A large defect passed.",
  running: "A defect keeps running along the cloth.",
  density: "Too many defects came close together.",
  repeat: "A defect comes back in every revolution, or every repeat of the design.",
  blind: "The cloth went uninspected for too long.",
};
const BLINDNESS = {
  dark: "It is too dark. Check the lamp and the lens.",
  glare: "There is glare. Check the light.",
  "out of focus": "The picture is out of focus. Check the lens.",
  "no cloth": "There is no cloth in view.",
  "another cloth": "This is another cloth. Choose its fabric, or calibrate.",
  "unknown part of the design": "Calibration did not see this part of the design. Check the guides, or calibrate again.",
};
const BUTTONS = ["#reset", "#begin", "#go-back", "#cancel", "#progress"];

let fabric = "";

function inspection(state) {
  switch (state.state) {
    case "inspecting":
      if (state.warn) return ["warn", "Defect", "Look at the cloth."];
      return ["good", "Inspecting", state.moving ? "The cloth is moving." : "The cloth stands still."];
    case "uncalibrated":
      if (state.fabric) return ["warn", "Not inspecting", `The camera's settings no longer suit ${state.fabric}.`];
      return ["warn", "Not calibrated", "Nothing is inspected. Aim and focus, then calibrate on good cloth."];
    case "calibrating":
      if (state.calibration >= 1) return ["busy", "Calibrating", "Learning the cloth…"];
      return ["busy", "Calibrating", "Keep good cloth moving. It is not inspected meanwhile."];
    case "blind":
      return ["bad", "Cannot see", BLINDNESS[state.reason] ?? sentence(state.reason)];
    case "fault":
      if (state.calibration !== null) return ["busy", "Calibrating", `Waiting for the camera: ${state.reason}`];
      return ["bad", "Not inspecting", sentence(state.reason)];
    default:
      return ["idle", state.state === "ended" ? "Ended" : "Starting", "Nothing is inspected."];
  }
}

function stopped(state) {
  const [, title, detail] = inspection(state);
  const next = state.state === "inspecting" ? "Check the cloth, then reset." : `${title}: ${detail}`;
  return ["bad", "Stopped", `${STOPS[state.stop] ?? "A stop from before the restart still holds."} ${next}`];
}

function show(tone, title, detail, buttons) {
  $("#banner").dataset.tone = tone;
  write("#state", title);
  write("#reason", detail);
  document.title = `${title} · ${location.hostname}`;
  BUTTONS.forEach((selector, i) => ($(selector).hidden = !buttons[i]));
}

export function showBanner(state) {
  const uncalibrated = state.state === "uncalibrated";
  const calibrating = state.calibration !== null;
  const held = state.stop || (state.state === "blind" && !state.may_run);
  fabric = state.fabric;
  const buttons = [held, uncalibrated, uncalibrated && fabric, calibrating, calibrating];
  show(...(state.stop ? stopped(state) : inspection(state)), buttons);
  document.body.classList.toggle("uncalibrated", uncalibrated);
  $("#progress").value = state.calibration ?? 0;
  const notices = Object.values(state.notices).map(sentence);
  if (notices.join("") !== $("#notices").textContent) {
    $("#notices").replaceChildren(...notices.map((text) => element("li", {}, text)));
  }
}

export function showOffline(title = "No connection", detail = "The station does not answer. Its state is unknown.") {
  show("idle", title, detail, []);
}

$("#reset").onclick = () => report(command("Reset"));
$("#cancel").onclick = () => report(command("Cancel"));
$("#go-back").onclick = () => report(command("ChangeFabric", { name: fabric }));
