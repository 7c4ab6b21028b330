// Calibrating, the saved fabrics and the sensitivity.

import { $, command, element, explain, get, report, request, slider, tell } from "./common.js";

const UPLOAD_MS = 60000;
const LARGEST_MODEL_BYTES = 8 << 20;

const fields = $("#calibrate form").elements;
let names = [];
let inUse = null;

const showSensitivity = slider($("#sensitivity"), $("#sensitivity-text"), {
  toPlace: Math.log2,
  toValue: (place) => +(2 ** place).toFixed(2),
  describe: (value) => (value === 1 ? "1 (as calibrated)" : `${value}`),
  send: (value) => command("Sensitivity", { value }),
});

function row(name) {
  const use = () => report(command("ChangeFabric", { name }));
  return element(
    "li",
    {},
    element("b", { className: "name" }, name),
    name === inUse ? element("span", { className: "badge" }, "In use") : element("button", { onclick: use }, "Use"),
    element("a", { className: "button", href: `/api/fabrics/${encodeURIComponent(name.toWellFormed?.() ?? name)}`, download: "" }, "Download"),
  );
}

export async function listFabrics() {
  names = await get("/api/fabrics");
  $("#fabrics").replaceChildren(...names.map(row));
  $("#no-fabrics").hidden = names.length > 0;
}

export function showFabric({ fabric, sensitivity, calibration }) {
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
  try {
    tell("Calibrated", await command("Calibrate", { name: fields.fabric.value, keep_camera: fields.keep.checked }));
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
