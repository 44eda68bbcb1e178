// What this package's resources and functions do at run time.
"use strict";

const { promisify } = require("util");
const pulumi = require("@pulumi/pulumi");
const plugin = require("./package.json").pulumi;
const nestedDefaults = require("./types/defaults");

const parameter = plugin.parameterization;
const packageName = parameter ? parameter.name : plugin.name;
const version = (parameter ? parameter.version : plugin.version) ?? "";

exports.getVersion = () => version;

// By monitor, since one process may serve several runs. The runtime's own helper is too new to rely on.
const references = new WeakMap();

/** The engine's reference to a parameterised package. */
exports.getPackage = async () => {
    const monitor = parameter && pulumi.runtime.getMonitor();
    if (monitor && !references.has(monitor)) {
        references.set(monitor, registerPackage(monitor));
    }
    return monitor && references.get(monitor);
};

async function registerPackage(monitor) {
    const { Parameterization, RegisterPackageRequest } = require("@pulumi/pulumi/proto/resource_pb");
    const value = Uint8Array.from(Buffer.from(parameter.value, "base64"));
    const request = new RegisterPackageRequest()
        .setName(plugin.name)
        .setVersion(plugin.version ?? "")
        .setDownloadUrl(plugin.server ?? "")
        .setParameterization(new Parameterization().setName(packageName).setVersion(version).setValue(value));
    const response = await promisify(monitor.registerPackage).call(monitor, request);
    return response.getRef();
}

function withPlugin(opts) {
    return pulumi.mergeOptions({ version: version || undefined, pluginDownloadURL: plugin.server }, opts ?? {});
}

function parse(text, form) {
    switch (form) {
        case "string":
            return text;
        case "boolean":
            return ["1", "t", "true"].includes(text.toLowerCase());
        default:
            return JSON.parse(text);
    }
}

function defaultOf(field) {
    const text = field.environment?.map((name) => process.env[name]).find((value) => value);
    return text === undefined ? field.default : parse(text, field.form);
}

function valueOf(field, given) {
    const value = field.constant ?? given?.[field.name] ?? defaultOf(field);
    return field.type ? withNestedDefaults(value, nestedDefaults[field.type], field.maps) : value;
}

/** `maps` is how many maps lie between `value` and the objects that have these fields. */
function withNestedDefaults(value, fields, maps) {
    if (value === undefined || value === null) {
        return value;
    }
    if (pulumi.Output.isInstance(value) || value instanceof Promise) {
        return pulumi.output(value).apply((known) => withNestedDefaults(known, fields, maps));
    }
    if (Array.isArray(value)) {
        return value.map((item) => withNestedDefaults(item, fields, maps));
    }
    if (maps > 0) {
        return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withNestedDefaults(item, fields, maps - 1)]));
    }
    return { ...value, ...Object.fromEntries(fields.map((field) => [field.name, valueOf(field, value)])) };
}

function inputsOf(fields, given) {
    return Object.fromEntries(
        fields.map((field) => {
            let value = valueOf(field, given);
            if (value === undefined || value === null) {
                if (field.required) {
                    throw new Error(`Missing required property '${field.name}'`);
                }
                return [field.name, undefined];
            }
            if (field.json) {
                value = pulumi.output(value).apply((known) => JSON.stringify(known));
            }
            return [field.name, field.secret ? pulumi.secret(value) : value];
        }),
    );
}

/** The properties and options for a resource's base class. */
exports.prepare = (shape, args, opts) => {
    // The runtime makes an `Output` for each property that it is given, even with no value.
    const properties = Object.fromEntries(shape.outputs.map((name) => [name, undefined]));
    if (opts?.id) {
        const state = (shape.state ?? []).filter((name) => args?.[name] !== undefined);
        const marked = (name) => (shape.secrets?.includes(name) ? pulumi.secret(args[name]) : args[name]);
        Object.assign(properties, Object.fromEntries(state.map((name) => [name, marked(name)])));
    } else if (!opts?.urn) {
        Object.assign(properties, inputsOf(shape.inputs, args));
    }
    const fromSchema = {
        ...(shape.secrets && { additionalSecretOutputs: shape.secrets }),
        ...(shape.aliases && { aliases: shape.aliases.map((type) => ({ type })) }),
        ...(shape.replaceOnChanges && { replaceOnChanges: shape.replaceOnChanges }),
    };
    const merged = withPlugin(opts);
    for (const [option, values] of Object.entries(fromSchema)) {
        merged[option] = [...(merged[option] ?? []), ...values];
    }
    return [properties, merged];
};

/** Comparing tags, and not classes, works across several copies of a package. */
exports.hasType = (object, type) => object?.__pulumiType === type;

exports.warn = (name, reason) => void pulumi.log.warn(`${name} is deprecated: ${reason}`);

const onlyValue = (result) => Object.values(result ?? {})[0];

// Only the Output form can carry the mark of a secret.
const withoutSecrets = (fields) => fields.map((field) => ({ ...field, secret: false }));

exports.invoke = (shape, args, opts) => {
    const inputs = inputsOf(withoutSecrets(shape.inputs), args);
    const result = pulumi.runtime.invoke(shape.token, inputs, withPlugin(opts), exports.getPackage());
    return shape.single ? result.then(onlyValue) : result;
};

exports.invokeOutput = (shape, args, opts) => {
    const inputs = inputsOf(shape.inputs, args);
    const result = pulumi.runtime.invokeOutput(shape.token, inputs, withPlugin(opts), exports.getPackage());
    return shape.single ? result.apply(onlyValue) : result;
};

exports.call = (shape, resource, args) => {
    const inputs = { ...inputsOf(shape.inputs, args), __self__: resource };
    const result = pulumi.runtime.call(shape.token, inputs, resource, exports.getPackage());
    return shape.single ? result.apply(onlyValue) : result;
};

/** Makes each name a getter, so that its file is loaded when it is first used. */
exports.lazyLoad = (target, names, load) => {
    for (const name of names) {
        Object.defineProperty(target, name, { enumerable: true, get: () => load()[name] });
    }
};

exports.lazyModule = (target, name, load) => {
    Object.defineProperty(target, name, { enumerable: true, get: load });
};

exports.exposeSettings = (target, fields) => {
    for (const field of fields) {
        const get = () => {
            const text = new pulumi.Config(packageName).get(field.name);
            return text === undefined ? defaultOf(field) : parse(text, field.form);
        };
        Object.defineProperty(target, field.identifier, { enumerable: true, get });
    }
};

/** Lets the runtime turn a reference to a resource back into an object of its class. */
exports.register = (loadProvider, classes) => {
    pulumi.runtime.registerResourcePackage(packageName, {
        version: version || undefined,
        constructProvider: (name, _type, urn) => new (loadProvider())(name, undefined, { urn }),
    });
    const construct = (name, type, urn) => {
        if (!classes[type]) {
            throw new Error(`unknown resource type ${type}`);
        }
        return new (classes[type]())(name, undefined, { urn });
    };
    for (const module of new Set(Object.keys(classes).map((type) => type.split(":")[1]))) {
        pulumi.runtime.registerResourceModule(packageName, module, { version: version || undefined, construct });
    }
};
