// Calibrating, the saved fabrics and the sensitivity.

import { $, command, element, explain, get, report, request, tell, write } from "./common.js";

const UPLOAD_MS = 300000;
const LARGEST_MODEL_BYTES = 64 << 20;
const SENSITIVITIES = [0.25, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3, 4];

const fields = $("#calibrate form").elements;
let names = [];
let inUse = null;

function showSensitivity(now) {
  write("#sensitivity", `${now}`);
  const next = { "#less": SENSITIVITIES.findLast((it) => it < now), "#more": SENSITIVITIES.find((it) => it > now) };
  for (const [selector, value] of Object.entries(next)) {
    $(selector).disabled = !value;
    $(selector).onclick = () => report(command("Sensitivity", { value }).then((text) => (showSensitivity(value), text)));
  }
}

function row(name) {
  const use = () => report(command("ChangeFabric", { name }));
  const href = `/api/fabrics/${encodeURIComponent(name.toWellFormed?.() ?? name)}`; // a file's name can be any bytes
  return element(
    "li",
    {},
    element("b", { className: "name" }, name),
    name === inUse ? element("span", { className: "badge" }, "In use") : element("button", { onclick: use }, "Use"),
    element("a", { className: "button", href, download: "" }, "Download"),
  );
}

export async function listFabrics() {
  names = await get("/api/fabrics");
  $("#fabrics").replaceChildren(...names.map(row));
  $("#no-fabrics").hidden = names.length > 0;
}

export function showFabric({ fabric, sensitivity, calibration, limits }) {
  $("#limits-card").hidden = !fabric;
  write("#limits", limits.join("\n") || "This was not measured for this model. Calibrate again to see it.");
  showSensitivity(sensitivity);
  for (const button of document.querySelectorAll("[data-opens=calibrate]")) button.disabled = calibration !== null;
  if (fabric === inUse) return;
  inUse = fabric;
  listFabrics().catch(() => (inUse = null));
}

fields.fabric.oninput = () => ($("#replaces").hidden = !names.includes(fields.fabric.value.trim().replace(/\s+/g, " ")));
$("#calibrate form").onreset = () => ($("#replaces").hidden = true);
$("#calibrate form").onsubmit = async () => {
  location.hash = "roll";
  const asked = { name: fields.fabric.value, seconds: +fields.seconds.value || null, keep_camera: fields.keep.checked };
  try {
    tell("Calibrated", await command("Calibrate", asked));
  } catch (error) {
    tell("Nothing was learnt", explain(error));
  }
};

async function restore(file) {
  const path = `/api/fabrics?file=${encodeURIComponent(file.name)}`;
  const { text } = await (await request(path, { method: "POST", body: file }, UPLOAD_MS)).json();
  await listFabrics();
  return text;
}

$("#restore").onclick = () => $("#model-file").click();
$("#model-file").onchange = async ({ target }) => {
  const [file] = target.files;
  if (file?.size >= LARGEST_MODEL_BYTES) tell("That is no model", `${file.name} is too large. A model's name ends in .model.`);
  else if (file) await report(restore(file));
  target.value = "";
};
