// Prints the completion specs in a folder as JSON, without their functions: node fig.mjs FOLDER
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const list = (value) => [value ?? []].flat().filter(Boolean);
const text = (value) => (typeof value === "string" ? value : "");

const plain = (spec, depth) => ({
  names: list(spec.name).map(text),
  descriptions: [spec, ...list(spec.options)].map((part) => text(part.description)).filter(Boolean),
  flags: list(spec.options).flatMap((option) => list(option.name).map(text)),
  operands: list(spec.args).map((operand) => text(operand.name)),
  subcommands: depth < 3 ? list(spec.subcommands).map((subcommand) => plain(subcommand, depth + 1)) : [],
});

const folder = process.argv[2];
const specs = {};
for (const file of readdirSync(folder).sort()) {
  if (!/^[a-z].*\.js$/.test(file) || file === "index.js") continue;
  const spec = (await import(pathToFileURL(join(folder, file)))).default;
  specs[file.slice(0, -3)] = plain(spec, 0);
}
console.log(JSON.stringify(specs));
