// Runs a JavaScript or TypeScript port for samebits:
//   harness.cjs JOB run INPUT OUTPUT ROWS    the rows, as harness.py lays them out
//   harness.cjs JOB describe OUTPUT          the shape of a result, as JSON
"use strict";
const fs = require("fs");
const Module = require("module");
const { pathToFileURL } = require("url");

const ACCESSORS = {
  f32: ["Float32", 4], f64: ["Float64", 8], i8: ["Int8", 1], u8: ["Uint8", 1], bool: ["Uint8", 1],
  i16: ["Int16", 2], u16: ["Uint16", 2], i32: ["Int32", 4], u32: ["Uint32", 4],
  i64: ["BigInt64", 8], u64: ["BigUint64", 8],
};

// The project's own TypeScript compiler comes first, then the types that samebits has stripped, and
// then what Node.js itself can do.
function compiled(path, file) {
  if (!file.typescript) return file.text;
  let compiler;
  try { compiler = Module.createRequire(path).resolve("typescript"); } catch { /* There is none. */ }
  const ts = compiler && require(compiler);
  if (ts && ts.transpileModule) {
    const compilerOptions = { target: "es2022", module: file.esm ? "es2022" : "commonjs" };
    return ts.transpileModule(file.text, { compilerOptions }).outputText;
  }
  if (file.stripped !== null) return file.stripped;
  if (Module.stripTypeScriptTypes) return Module.stripTypeScriptTypes(file.text, { mode: "transform" });
  throw new Error(`${file.complaint}. Run "npm install typescript" in the port's folder`);
}

const HOOKS = `
  let files;
  export const initialize = data => { files = data; };
  export const resolve = (name, context, next) => {
    const url = files[context.parentURL]?.imports[name];
    return url ? { url, shortCircuit: true } : next(name, context);
  };
  export const load = (url, context, next) => {
    const file = files[url];
    if (!file) return next(url, context);
    const loaded = file.esm ? { format: "module", source: file.text } : { format: "commonjs" };
    return { ...loaded, shortCircuit: true };
  };`;

// Gives a function that finds a dotted name in the port: among its top-level names, which need no
// export, and else among its exports.
async function load(job) {
  const files = job.files, url = path => pathToFileURL(path).href;
  for (const [path, file] of Object.entries(files)) file.text = compiled(path, file);
  const peek = name => `"${name}": () => typeof ${name} === "undefined" ? undefined : ${name}`;
  files[job.path].text += `\n;globalThis[Symbol.for("samebits")] = {${job.names.map(peek)}};`;

  const resolve = Module._resolveFilename;
  Module._resolveFilename = (name, parent, ...rest) =>
    files[parent?.filename]?.imports[name] ?? resolve.call(Module, name, parent, ...rest);
  const fromDisk = Module._extensions[".js"];
  for (const suffix of [".js", ".cjs", ".ts", ".cts"]) {
    Module._extensions[suffix] = (loaded, path) =>
      files[path] ? loaded._compile(files[path].text, path) : fromDisk(loaded, path);
  }
  let exported;
  if (files[job.path].esm) {
    if (!Module.register) throw new Error("an ES module needs Node.js 18.19, 20.6 or later");
    const data = {};
    for (const [path, file] of Object.entries(files)) {
      const imports = Object.entries(file.imports).map(([name, other]) => [name, url(other)]);
      data[url(path)] = { text: file.text, esm: file.esm, imports: Object.fromEntries(imports) };
    }
    Module.register("data:text/javascript," + encodeURIComponent(HOOKS), { data });
    exported = await import(url(job.path));
  } else {
    exported = require(job.path);
  }
  const own = globalThis[Symbol.for("samebits")] ?? {};
  return name => {
    const [first, ...rest] = name.split(".");
    const isWhole = first === "default" && typeof exported === "function";
    let owner, value = own[first]?.() ?? (isWhole ? exported : exported?.[first]);
    for (const part of rest) [owner, value] = [value, value?.[part]];
    if (typeof value !== "function") throw new Error(`the port has no function ${name}`);
    return [value, owner];
  };
}

// A function that makes an argument of this shape. `number` gives a function for each number in it.
function maker(shape, number, find) {
  if (typeof shape === "string" || shape[0] === "bigint") {
    const next = number(typeof shape === "string" ? shape : shape[1]);
    if (shape === "bool") return () => next() !== 0;
    return shape[0] === "bigint" ? () => BigInt(next()) : () => Number(next());
  }
  if (shape[0] === "array") {
    const parts = Array.from({ length: shape[2] }, () => maker(shape[1], number, find));
    return () => globalThis[shape[3] ?? "Array"].from(parts.map(part => part()));
  }
  const parts = shape[1].map(([name, inner]) => [name, maker(inner, number, find)]);
  const prototype = shape[2] ? find(shape[2])[0].prototype : Object.prototype;
  return () => {
    const made = Object.create(prototype), plain = { writable: true, enumerable: true };
    for (const [name, part] of parts) Object.defineProperty(made, name, { ...plain, value: part() });
    return made;
  };
}

const isList = value => Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
const keysOf = value => isList(value) ? Array.from(value, (_, at) => `${at}`) : Object.keys(value);

function shapeOf(value, depth = 0) {
  if (typeof value === "number" || typeof value === "boolean") return "f64";
  if (typeof value === "bigint") return ["bigint", value < 0n ? "i64" : "u64"];
  if (typeof value !== "object" || value === null || depth > 16) {
    return ["other", `a result that holds ${value === null ? "null" : typeof value}`];
  }
  return ["record", keysOf(value).map(key => [key, shapeOf(value[key], depth + 1)])];
}

// A function that writes a result of this shape. `number` gives a function for each number in it.
function writer(shape, number, name) {
  const refuse = (value, wanted) => {
    throw new Error(`${name} is ${require("util").inspect(value)}, and not ${wanted}`);
  };
  if (typeof shape === "string" || shape[0] === "bigint") {
    const put = number(typeof shape === "string" ? shape : shape[1]);
    if (shape[0] === "bigint") {
      const fits = value => typeof value === "bigint" && value >= -(2n ** 63n) && value < 2n ** 64n;
      return value => fits(value) ? put(value) : refuse(value, "a BigInt of 64 bits");
    }
    const fits = value => typeof value === "number" || typeof value === "boolean";
    return value => fits(value) ? put(Number(value)) : refuse(value, "a number");
  }
  const members = shape[0] === "record" ? shape[1]
    : Array.from({ length: shape[2] }, (_, at) => [at, shape[1]]);
  const parts = members.map(([key, inner]) => [key, writer(inner, number, `${name}_${key}`)]);
  return value => {
    const count = typeof value === "object" && value !== null ? keysOf(value).length : -1;
    if (count !== parts.length) refuse(value, `${parts.length} values`);
    for (const [key, part] of parts) part(value[key]);
  };
}

function describe(job, find, output) {
  const [port, owner] = find(job.function);
  let failure;
  for (const sample of job.samples) {
    const given = job.slots.map(slot => maker(slot.shape, () => () => sample, find)());
    try {
      const result = port.apply(owner, given);
      const isNone = result === undefined || given.some(each => each === result && typeof each === "object");
      return fs.writeFileSync(output, JSON.stringify(isNone ? null : shapeOf(result)));
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

function run(job, find, input, output, rows) {
  const [port, owner] = find(job.function), content = fs.readFileSync(input);
  const source = new DataView(content.buffer, content.byteOffset, content.length);
  let read = 0, size = 0, row;
  const reader = type => {
    const get = DataView.prototype["get" + ACCESSORS[type][0]], bytes = ACCESSORS[type][1];
    return () => get.call(source, (read += bytes) - bytes, true);
  };
  const placer = type => {
    const set = DataView.prototype["set" + ACCESSORS[type][0]], at = size;
    size += ACCESSORS[type][1];
    return value => set.call(row, at, value, true);
  };
  const makers = job.slots.map(slot => maker(slot.shape, reader, find));
  const result = job.result && writer(job.result, placer, "result");
  const changes = job.slots.map(slot => slot.changed && writer(slot.shape, placer, slot.name));
  row = new DataView(new ArrayBuffer(size));
  const answers = fs.openSync(output, "w");
  for (let done = 0; done < Number(rows); done++) {
    const given = makers.map(make => make()), returned = port.apply(owner, given);
    if (result) result(returned);
    changes.forEach((write, at) => write && write(given[at]));
    fs.writeSync(answers, row);
  }
}

async function main([first, mode, ...rest]) {
  const job = JSON.parse(fs.readFileSync(first, "utf8"));
  try {
    ({ run, describe })[mode](job, await load(job), ...rest);
  } catch (error) {
    const lines = String(error?.stack ?? "").split("\n");
    const files = Object.keys(job.files).map(path => require("path").basename(path));
    const place = lines.find(line => line !== `${error}` && files.some(file => line.includes(file + ":")));
    fs.writeSync(2, `${error}${place ? ` (${place.trim()})` : ""}\n`);
    process.exit(1);
  }
  // A timer or a reader that the port has started must not keep the process alive.
  process.exit(0);
}

main(process.argv.slice(2));
