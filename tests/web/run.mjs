// node run.mjs model.onnx < inputs.json: runs a model in WebAssembly, and prints its inputs' names and its outputs.
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

ort.env.wasm.numThreads = 1;
const session = await ort.InferenceSession.create(readFileSync(process.argv[2]));
const feeds = {};
for (const [name, rows] of Object.entries(JSON.parse(readFileSync(0, "utf8")))) {
  const values = Float64Array.from(rows.flat(), (value) => value ?? NaN);
  feeds[name] = new ort.Tensor("float64", values, [rows.length, rows[0].length]);
}
const outputs = Object.entries(await session.run(feeds)).map(([name, { data }]) => [name, Array.from(data, Number)]);
console.log(JSON.stringify({ inputs: session.inputNames, ...Object.fromEntries(outputs) }));
