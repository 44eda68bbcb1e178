// Files in plumb's cache. One that cannot be read or written only costs time.
"use strict";

const crypto = require("crypto");
const fs = require("fs");
const v8 = require("v8");

function hash(text) {
    return crypto.createHash("sha1").update(text).digest("hex");
}

function load(path) {
    try {
        return v8.deserialize(fs.readFileSync(path));
    } catch {
        return undefined;
    }
}

function save(path, value) {
    const staged = `${path}.${process.pid}`;
    try {
        fs.writeFileSync(staged, v8.serialize(value), { mode: 0o600 });
        fs.renameSync(staged, path);
    } catch {
        fs.rm(staged, () => {});
    }
}

module.exports = { hash, load, save };
