// The live picture, its boxes and its meters.

import { $, capital, element, repeat, request, write } from "./common.js";

const PICTURE_MS = 125;
const BEST_FADES = 0.998; // in each picture, so that the mark forgets another cloth
const LEAST_FOCUS = 0.005; // the finest cloth has about this much detail
const PROBLEMS = {
  dark: [["light"], "Too dark", "Add light, or lengthen the exposure."],
  clipped: [["light"], "Clipped", "Parts are pure white or black. Change the exposure until the threads show."],
  noisy: [["light", "focus"], "Only noise", "Add light, lower the gain, and focus until the threads show."],
  blank: [["focus"], "No threads", "Put cloth in the view, and focus until the threads show."],
  blurred: [["focus"], "Blurred", "Focus until the threads show. If the cloth is fast, shorten the exposure."],
};

// The camera's frame in pixels, once a picture has come.
export const frame = { width: 0, height: 0 };

let bestFocus = LEAST_FOCUS;
const percent = (share) => `${100 * share}%`;

function box({ x, y, width, height, kind }) {
  const made = element("div", { className: "box" }, element("span", {}, capital(kind)));
  made.classList.toggle("high", y < 0.12 * frame.height);
  made.classList.toggle("right", x > 0.8 * frame.width);
  Object.assign(made.style, { left: percent(x / frame.width), width: percent(width / frame.width) });
  Object.assign(made.style, { top: percent(y / frame.height), height: percent(height / frame.height) });
  return made;
}

function showMeters({ focus, brightness, clipped, problem }) {
  const [poor = [], name, advice] = PROBLEMS[problem] ?? [];
  bestFocus = Math.max(bestFocus * BEST_FADES, focus, LEAST_FOCUS);
  const full = 1.15 * bestFocus;
  const light = clipped >= 0.01 ? `${Math.round(100 * clipped)}% clipped` : `${Math.round(brightness / 2.55)}%`;
  const meters = { focus: [focus / full, (100 * focus).toFixed(1)], light: [brightness / 255, light] };
  for (const [meter, [share, text]] of Object.entries(meters)) {
    $(`#${meter}-bar`).style.width = percent(share);
    $(`#${meter}-bar`).classList.toggle("poor", poor.includes(meter));
    write(`#${meter}-text`, poor.includes(meter) ? name : text);
  }
  $("#focus-best").style.left = percent(bestFocus / full);
  $("#advice").hidden = !advice;
  write("#advice", advice ?? "");
}

async function showPicture() {
  const response = await request(`/api/live/${$("#views :checked").value}.jpg`);
  if (response.status !== 200) throw new Error("no frames");
  const { width, height, boxes, meter } = JSON.parse(response.headers.get("X-Frame"));
  const [image, earlier] = [$("#frame"), $("#frame").src];
  image.src = URL.createObjectURL(await response.blob());
  URL.revokeObjectURL(earlier);
  await image.decode();
  Object.assign(frame, { width, height });
  $("#picture").style.setProperty("--aspect", width / height);
  $("#boxes").replaceChildren(...boxes.map(box));
  $("#no-picture").hidden = true;
  showMeters(meter);
}

function showNothing() {
  $("#no-picture").hidden = false;
  $("#advice").hidden = true;
  for (const meter of ["focus", "light"]) {
    $(`#${meter}-bar`).style.width = 0;
    write(`#${meter}-text`, "–");
  }
}

let inSight = true;
new IntersectionObserver((changes) => (inSight = changes.at(-1).isIntersecting)).observe($("#camera"));
repeat(() => inSight && showPicture().catch(showNothing), PICTURE_MS);
