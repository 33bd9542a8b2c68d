"""Puts a JSON Schema into words, with a section for each model in it."""

import json

from docs.markdown import code, link, one_line, table

_WORDS = {"string": "text", "integer": "whole number", "boolean": "true or false"}
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
# Bounds this wide only keep arithmetic finite.
_NOMINAL = 1e5, 1e9, 2**40, 2**62, 2**63 - 1
_DISCRIMINATORS = ("do", "kind")


def fixed_kind(model):
    fixed = (model["properties"].get(key, {}).get("const") for key in _DISCRIMINATORS)
    return next(filter(None, fixed), None)


def title(model):
    return fixed_kind(model) or model["title"]


class Schema:
    def __init__(self, schema):
        self.root, self.models = schema, schema.get("$defs", {})

    def kind_of(self, schema):
        if tag := schema.get("discriminator", {}).get("propertyName"):
            return "[step](steps.md)" if tag == "do" else "[any kind](#kinds)"
        if "$ref" in schema:
            return link(title(self.models[schema["$ref"].rpartition("/")[2]]))
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return " or ".join(self.kind_of(c) for c in choices if c.get("type") != "null")
        if "const" in schema or "enum" in schema:
            return code(map(json.dumps, schema.get("enum") or [schema["const"]]))
        if parts := schema.get("prefixItems"):
            return f"{len(parts)} × {self.kind_of(parts[0])}"
        if schema.get("type") == "array":
            return f"list of {self.kind_of(schema['items'])}"
        if schema.get("type") == "object":
            values = [*schema.get("patternProperties", {}).values()]
            value = values[0] if values else schema.get("additionalProperties")
            return f"table of {self.kind_of(value)}" if isinstance(value, dict) else "table"
        bounds = [
            f"{sign} {schema[key]:,.10g}"
            for key, sign in _BOUNDS.items()
            if key in schema and abs(schema[key]) not in _NOMINAL
        ]
        name = schema.get("type", "any")
        return f"{_WORDS.get(name, name)} {', '.join(bounds)}".strip()

    def value_of(self, schema):
        may_be_null = {"type": "null"} in schema.get("anyOf", ())
        return self.kind_of(schema) + " or null" * may_be_null

    def row(self, key, schema, is_required):
        default = "" if schema.get("default") is None else f"`{json.dumps(schema['default'])}`"
        given = "required" if is_required else default
        return [f"`{key}`", self.kind_of(schema), given, schema.get("description", "")]

    def rows(self, model):
        return [
            self.row(key, schema, key in model.get("required", ()))
            for key, schema in model["properties"].items()
            if not ("const" in schema and key in _DISCRIMINATORS)
        ]

    def sections(self, models, level="##", said=()):
        """`said` has the rows that the page gives elsewhere."""
        for model in models:
            yield from (f"{level} {title(model)}", one_line(model.get("description", "")))
            yield key_table([row for row in self.rows(model) if row not in said])

    def parts(self):
        """Steps have a page of their own."""
        parts = [model for model in self.models.values() if "do" not in model["properties"]]
        return sorted(parts, key=title)


def key_table(rows):
    return table(["Key", "Value", "Default", "Meaning"], rows)
