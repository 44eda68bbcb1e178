"""What this package's resources and functions do at run time."""

from __future__ import annotations

import base64
import importlib
import json
import os
import pathlib
import sys
import types
import typing
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pulumi
import pulumi.runtime
import pulumi.runtime.settings
import semver
from pulumi.runtime.proto import resource_pb2

if sys.version_info >= (3, 11):
    from typing import Required as Required
    from typing import TypedDict as TypedDict
    from typing import dataclass_transform
else:
    from typing_extensions import Required as Required
    from typing_extensions import TypedDict as TypedDict
    from typing_extensions import dataclass_transform

_T = TypeVar("_T")
_U = TypeVar("_U")

_ROOT = __name__.rpartition(".")[0]
_PLUGIN = json.loads(pathlib.Path(__file__).with_name("pulumi-plugin.json").read_text("utf-8"))
_PARAMETER = _PLUGIN.get("parameterization")
_NAME: str = (_PARAMETER or _PLUGIN)["name"]
_VERSION: str | None = (_PARAMETER or _PLUGIN).get("version")
_REQUIRED: Any = object()

if typing.TYPE_CHECKING:
    Either: typing.TypeAlias = _T | _U
else:

    class Either:
        """An input class or its dictionary. Pulumi reads annotations, and must see only the class."""

        def __class_getitem__(cls, choices: tuple[type, type]) -> type:
            return choices[0]


def get_version() -> str | None:
    return _VERSION


def get_package() -> Awaitable[str | None] | None:
    """The engine's reference to a parameterised package."""
    return _PackageReference() if _PARAMETER else None


# With its monitor, since one process may serve several runs. The runtime's own helper is too new to rely on.
_references: dict[int, tuple[object, str]] = {}


class _PackageReference:
    """Unlike a coroutine, it may be awaited twice, or never."""

    def __await__(self) -> typing.Generator[Any, None, str | None]:
        yield from ()
        monitor: Any = pulumi.runtime.settings.get_monitor()
        if monitor is None:
            return None
        if id(monitor) not in _references:
            request = resource_pb2.RegisterPackageRequest(
                name=_PLUGIN["name"],
                version=_PLUGIN.get("version", ""),
                download_url=_PLUGIN.get("server", ""),
                parameterization=resource_pb2.Parameterization(
                    name=_NAME, version=_VERSION or "", value=base64.b64decode(_PARAMETER["value"])
                ),
            )
            _references[id(monitor)] = (monitor, monitor.RegisterPackage(request).ref)
        return _references[id(monitor)][1]


def warn(name: str, reason: str) -> None:
    pulumi.log.warn(f"{name} is deprecated: {reason}")


class Field:
    """What the schema says of one property. `of` gives the class of the objects under `maps` maps."""

    def __init__(
        self,
        wire: str,
        *,
        default: Any = _REQUIRED,
        constant: Any = None,
        environment: Sequence[str] = (),
        form: str = "string",
        secret: bool = False,
        deprecated: str | None = None,
        of: Callable[[], Any] | None = None,
        maps: int = 0,
    ) -> None:
        self.wire = wire
        self.default = default
        self.constant = constant
        self.environment = environment
        self.form = form
        self.secret = secret
        self.deprecated = deprecated
        self.of = of
        self.maps = maps

    def parse(self, text: str) -> Any:
        if self.form == "string":
            return text
        if self.form == "boolean":
            return text.lower() in ("1", "t", "true")
        return json.loads(text)

    def fallback(self) -> Any:
        text = next(filter(None, map(os.getenv, self.environment)), None)
        if text is not None:
            return self.parse(text)
        return None if self.default is _REQUIRED else self.default

    def complete(self, name: str, given: Any) -> Any:
        if self.constant is not None:
            return self.constant
        if given is None:
            if self.default is _REQUIRED:
                raise TypeError(f"Missing required property '{name}'")
            return self.fallback()
        if self.deprecated:
            warn(name, self.deprecated)
        return self.typed(given)

    def typed(self, value: Any, maps: int | None = None) -> Any:
        """The value with input classes for dictionaries, which so get their defaults and wire names."""
        maps = self.maps if maps is None else maps
        if self.of is None:
            return value
        if isinstance(value, (list, tuple)):
            return [self.typed(item, maps) for item in value]
        if type(value) is not dict:
            return value
        if maps > 0:
            return {key: self.typed(item, maps - 1) for key, item in value.items()}
        cls = self.of()
        names = {field.wire: name for name, field in _fields(cls).items()}
        return cls(**{str(names.get(key, key)): item for key, item in value.items()})


def field(wire: str, *, default: Any = _REQUIRED, **facts: Any) -> Any:
    return Field(wire, default=default, **facts)


def _fields(cls: type) -> dict[str, Field]:
    fields: dict[str, Field] = getattr(cls, "__fields__")  # noqa: B009
    return fields


def _collect_fields(cls: type, initialise: Callable[..., None]) -> None:
    fields = {name: value for name, value in vars(cls).items() if isinstance(value, Field)}
    for name, value in fields.items():
        setattr(cls, name, pulumi.property(value.wire))
    for name, member in (("__fields__", fields), ("__init__", initialise)):
        setattr(cls, name, member)


def _initialise_input(self: Any, /, **given: Any) -> None:
    fields = _fields(type(self))
    for stray in given.keys() - fields.keys():
        raise TypeError(f"{type(self).__name__} has no property '{stray}'")
    for name, field in fields.items():
        value = field.complete(name, given.get(name))
        if value is not None:
            pulumi.set(self, name, value)


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def input_type(cls: type[_T]) -> type[_T]:
    _collect_fields(cls, _initialise_input)
    return pulumi.input_type(cls)


def _initialise_output(self: Any, /, **given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            pulumi.set(self, name, value)


def output_type(cls: type[_T]) -> type[_T]:
    _collect_fields(cls, _initialise_output)
    return pulumi.output_type(cls)


class Record(dict[str, Any]):
    """An object that a provider gives back. Its keys are the names of its properties."""

    def __getitem__(self, key: str) -> Any:
        _warn_of_wire_name(self, key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        _warn_of_wire_name(self, key)
        return super().get(key, default)


def _warn_of_wire_name(record: Record, key: str) -> None:
    for name, field in _fields(type(record)).items():
        if key == field.wire != name:
            owner = type(record).__name__
            pulumi.log.warn(f"Key '{key}' not found in {owner}. Use the property '{name}'.")


class Result:
    """What a function gives back."""

    def __init__(self, /, **values: Any) -> None:
        _initialise_output(self, **values)


def recast(result: Any, cls: type[_T]) -> _T:
    return cls(**vars(result)) if result is not None else cls()


def output(resource: pulumi.Resource, name: str) -> pulumi.Output[Any]:
    value: pulumi.Output[Any] = pulumi.get(resource, name)
    return value


def _with_plugin(opts: Any, cls: Any) -> Any:
    return cls.merge(cls(version=_VERSION, plugin_download_url=_PLUGIN.get("server")), opts)


def _marked(field: Field, value: Any) -> Any:
    return pulumi.Output.secret(value) if field.secret else value


def _as_json(field: Field, value: Any) -> pulumi.Output[str]:
    return pulumi.Output.from_input(value).apply(lambda known: pulumi.runtime.to_json(field.typed(known)))


def _separate(args_class: type, positional: Iterable[Any], named: dict[str, Any]) -> tuple[Any, Any]:
    """Tells a constructor's two forms apart, and gives its arguments (if they are an object) and options."""
    args = named.pop("args") if isinstance(named.get("args"), args_class) else named.pop("__state__", None)
    opts = named.pop("opts", None)
    for value in positional:
        if isinstance(value, args_class):
            args = value
        elif isinstance(value, pulumi.ResourceOptions):
            opts = value
        elif value is not None:
            raise TypeError(f"expected a {args_class.__name__} or a ResourceOptions")
    if args is not None and named:
        raise TypeError(f"give either a {args_class.__name__} or properties by name, not both")
    return args, opts


def prepare(
    cls: type,
    args_class: Any,
    positional: Iterable[Any],
    named: dict[str, Any],
    *,
    secrets: Sequence[str] = (),
    aliases: Sequence[str] = (),
    replace_on_changes: Sequence[str] = (),
) -> tuple[Any, pulumi.ResourceOptions]:
    """The properties and options for a resource's base class."""
    args, opts = _separate(args_class, positional, named)
    from_schema = pulumi.ResourceOptions(
        additional_secret_outputs=list(secrets) or None,
        aliases=[pulumi.Alias(type_=alias) for alias in aliases] or None,
        replace_on_changes=list(replace_on_changes) or None,
    )
    opts = pulumi.ResourceOptions.merge(_with_plugin(opts, pulumi.ResourceOptions), from_schema)
    if args is None and opts.id is None and opts.urn is None:
        args = args_class(**{_unescaped(name): value for name, value in named.items()})
    args_class = args_class if args is None else type(args)
    properties = args_class.__new__(args_class)
    # The runtime makes an `Output` for each property that it is given, even with no value.
    values = vars(properties)
    values.update((name, None) for name, member in vars(cls).items() if isinstance(member, property))
    for name, field in _fields(args_class).items():
        value = None if args is None else vars(args).get(name)
        # A provider takes all its inputs as text.
        if value is not None and issubclass(cls, pulumi.ProviderResource) and field.form != "string":
            value = _as_json(field, value)
        values[name] = None if value is None else _marked(field, value)
    return properties, opts


def _unescaped(parameter: str) -> str:
    return parameter[:-1] if parameter in ("resource_name_", "opts_") else parameter


def _arguments(args: Any, *, with_secrets: bool) -> dict[str, Any]:
    given = ((field, vars(args).get(name)) for name, field in _fields(type(args)).items())
    return {
        field.wire: _marked(field, value) if with_secrets else value
        for field, value in given
        if value is not None
    }


def _only_value(result: Any) -> Any:
    return next(iter((result or {}).values()), None)


def invoke(token: str, args: Any, opts: Any, result: type | None = None, *, single: bool = False) -> Any:
    opts = _with_plugin(opts, pulumi.InvokeOptions)
    value = pulumi.runtime.invoke(
        token, _arguments(args, with_secrets=False), opts, result, get_package()
    ).value
    return _only_value(value) if single else value


def invoke_output(
    token: str, args: Any, opts: Any, result: type | None = None, *, single: bool = False
) -> pulumi.Output[Any]:
    opts = _with_plugin(opts, pulumi.InvokeOutputOptions)
    value = pulumi.runtime.invoke_output(
        token, _arguments(args, with_secrets=True), opts, result, get_package()
    )
    return value.apply(_only_value) if single else value


def call(
    token: str, args: Any, resource: pulumi.Resource, result: type | None = None, *, single: bool = False
) -> pulumi.Output[Any]:
    arguments = {**_arguments(args, with_secrets=True), "__self__": resource}
    value = pulumi.runtime.call(token, arguments, resource, result, get_package())
    return value.apply(_only_value) if single else value


def load_lazily(
    name: str,
    files: Mapping[str, str],
    submodules: Sequence[str] = (),
    settings: Mapping[str, Field] | None = None,
) -> None:
    """Makes a module load each of its names on first use. `files` lists them, with spaces between."""
    module = sys.modules[name]
    homes = {member: file for file, members in files.items() for member in members.split()}
    known_settings = settings or {}

    class Lazy(types.ModuleType):
        def __getattr__(self, member: str) -> Any:
            if member in known_settings:
                setting = known_settings[member]
                text = pulumi.Config(_NAME).get(setting.wire)
                return setting.fallback() if text is None else setting.parse(text)
            if member in homes:
                value = getattr(importlib.import_module(f".{homes[member]}", module.__package__), member)
                vars(self)[member] = value
                return value
            if member in submodules or member in files:
                return importlib.import_module(f".{member}", module.__package__)
            raise AttributeError(f"module '{name}' has no attribute '{member}'")

        def __setattr__(self, member: str, value: Any) -> None:
            # Importing the file `get_thing` would otherwise hide the function of that name.
            if not (member in homes and isinstance(value, types.ModuleType)):
                super().__setattr__(member, value)

        def __dir__(self) -> list[str]:
            return sorted({*vars(self), *homes, *submodules, *known_settings})

    vars(module)["__all__"] = [*homes, *submodules, *known_settings]
    module.__class__ = Lazy


def register(provider: str, classes: Mapping[str, str]) -> None:
    """Lets the runtime turn a reference to a resource back into an object of its class."""

    def rebuild(path: str, name: str, urn: str) -> Any:
        file, _, cls = path.rpartition(".")
        return getattr(importlib.import_module(f".{file}", _ROOT), cls)(name, pulumi.ResourceOptions(urn=urn))

    class Factory(pulumi.runtime.ResourcePackage, pulumi.runtime.ResourceModule):
        def version(self) -> Any:
            return parsed

        def construct_provider(self, name: str, typ: str, urn: str) -> Any:
            return rebuild(provider, name, urn)

        def construct(self, name: str, typ: str, urn: str) -> Any:
            if typ not in classes:
                raise TypeError(f"unknown resource type {typ}")
            return rebuild(classes[typ], name, urn)

    parsed = semver.Version.parse(_VERSION, optional_minor_and_patch=True) if _VERSION else None
    factory = Factory()
    pulumi.runtime.register_resource_package(_NAME, factory)
    for module in {token.split(":")[1] for token in classes}:
        pulumi.runtime.register_resource_module(_NAME, module, factory)
