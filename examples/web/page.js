// Reads a drawn digit, and shows the plan and timing of any model.
import { Model, arrayType } from "./xgr.js";

const SIDE = 8; // The digits model takes 8x8 pixels from 0 to 16, which the digit fills from top to bottom.
const MAX_PIXEL = 16;
const PEN_WIDTH = 30;
const TIMING_MS = 300;

const element = (id) => document.getElementById(id);
const pad = element("pad");
const pen = pad.getContext("2d", { willReadFrequently: true });
Object.assign(pen, { lineWidth: PEN_WIDTH, lineCap: "round", lineJoin: "round" });
let points = [];

// Averages the ink in each cell of a square round the drawing.
function shrink() {
  const span = (values) => [Math.min(...values) - PEN_WIDTH / 2, Math.max(...values) + PEN_WIDTH / 2];
  const [left, right] = span(points.map(([x]) => x));
  const [top, bottom] = span(points.map(([, y]) => y));
  const cell = Math.ceil(Math.max(right - left, bottom - top) / SIDE);
  const side = cell * SIDE;
  const { data } = pen.getImageData((left + right - side) / 2, (top + bottom - side) / 2, side, side);
  const pixels = new Float32Array(SIDE * SIDE);
  for (let i = 0; i < side * side; i++) {
    const index = Math.floor(i / side / cell) * SIDE + Math.floor((i % side) / cell);
    pixels[index] += ((data[4 * i + 3] / 255) * MAX_PIXEL) / cell ** 2;
  }
  return pixels;
}

function draw(event, digits) {
  if (!event.buttons) return;
  const box = pad.getBoundingClientRect();
  const point = [event.clientX - box.left, event.clientY - box.top];
  pen.beginPath();
  pen.moveTo(...(event.type === "pointerdown" ? point : (points.at(-1) ?? point)));
  pen.lineTo(...point);
  pen.stroke();
  points.push(point);
  const [{ data }] = digits.run([{ data: shrink(), shape: [1, 1, SIDE, SIDE] }]);
  const best = Math.max(...data);
  element("answer").textContent = `${data.indexOf(best)}, ${Math.round(100 * best)}% sure`;
}

function zeros({ dtype, minShape, maxShape }) {
  const shape = maxShape.map((size, dim) => (size < 0 ? Math.max(minShape[dim], 1) : size));
  const length = shape.reduce((product, size) => product * size, dtype.startsWith("complex") ? 2 : 1);
  return { dtype, shape, data: new (arrayType(dtype))(length) };
}

// Gives the mean time of a call, and what each call gave.
function repeat(call) {
  const results = [];
  const start = performance.now();
  do results.push(call());
  while (performance.now() - start < TIMING_MS);
  return [(performance.now() - start) / results.length, results];
}

function showPlan(name, model) {
  const method = model.methods.includes("forward") ? "forward" : model.methods[0];
  const inputs = model.inputs(method).map(zeros);
  model.run(inputs, method);
  const [milliseconds] = repeat(() => void model.run(inputs, method));
  const [, profiles] = repeat(() => model.profile(inputs, method));
  const times = profiles[0].map((_, i) => profiles.reduce((sum, steps) => sum + (steps[i]?.milliseconds ?? 0), 0));
  const total = times.reduce((sum, time) => sum + time, 0);
  element("summary").textContent = `${name}: ${times.length} steps, ${milliseconds.toPrecision(3)} ms a run on zeros`;
  profiles[0].forEach(({ op, kernel, operands }, i) => {
    const row = element("plan").insertRow();
    for (const text of [op, kernel, operands, (times[i] / profiles.length).toFixed(3)]) row.insertCell().textContent = text;
    row.insertCell().append(Object.assign(document.createElement("progress"), { value: total && times[i] / total }));
  });
}

async function open(files) {
  for (const id of ["problem", "summary", "plan"]) element(id).replaceChildren();
  const weights = [...files].find(({ name }) => name.endsWith(".ptd"));
  const file = [...files].find((other) => other !== weights) ?? weights;
  try {
    if (file) showPlan(file.name, await Model.load(file, { weights }));
  } catch (error) {
    element("problem").textContent = `${file.name}: ${error.message}`;
  }
}

const digits = await Model.load("digits.pte");
pad.onpointerdown = pad.onpointermove = (event) => draw(event, digits);
element("clear").onclick = () => {
  points = [];
  pen.clearRect(0, 0, pad.width, pad.height);
  element("answer").textContent = "";
};
element("chooser").onchange = (event) => open(event.target.files);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files);
};
showPlan("digits.pte", digits);
