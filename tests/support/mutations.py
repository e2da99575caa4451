"""Seeded ways to spoil a valid file: byte by byte, and by its structure."""

import copy

CANARY = "canary-ran"
CODE = (
    f"__import__('pathlib').Path('{CANARY}').touch()",
    f"open('{CANARY}', 'w')",
    f"(lambda: open('{CANARY}', 'w'))()",
    f"$(touch {CANARY})",
    "().__class__.__base__.__subclasses__()",
    "os.system",
    "builtins:exec",
)
"""Most would leave the canary's file behind if they were run."""
PICKLE = f"cbuiltins\nopen\n(S'{CANARY}'\nS'w'\ntR.".encode()

NUMBERS = (0, 1, -1, 2, 3, 7, 64, 513, 4097, 10**5, 10**6, 2**31, 2**63, -(2**63) - 1, 10**30, 10**300)
NUMBERS += (0.5, -0.5, 0.999999, 1e-9, 1e-45, 5e-324, 1e39, -1e39, 1.7e308)
TEXTS = ("", " ", "\0", "a\0b", "\n", "a\nb", "/", "..", "a/b", "a:b", ".", "%s{0}{", "<b>&", "\\", "=1+1", "0", "-1")
TEXTS += ("nan", "inf", "1e999", "٣", "²", "ß", "\u202e", "😀", "target", "training", "block:", "sample:", "x" * 5000)


def odd_value(random):
    kind = random.choices((NUMBERS, TEXTS, CODE, (None, True, False, [], {}, [[]], [None], {"": {}})), (5, 4, 1, 2))[0]
    value = copy.deepcopy(random.choice(kind))
    return random.choices((value, [value], [value, value]), (12, 1, 1))[0]


def places_in(data):
    """Each value's container and key."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            # A long list, such as a vocabulary, would otherwise take all the chances.
            inner = list(places_in(data[key]))
            yield from inner[:4] if len(data[key]) > 8 and len(inner) == len(data[key]) else inner


def spoil_structure(random, data):
    """Change one thing somewhere within, in place."""
    if not isinstance(data, dict | list) or not (places := list(places_in(data))):
        return
    holder, key = random.choice(places)
    if random.random() < 0.3:  # The few places near the top would else seldom be hit.
        holder, key = random.choice([place for place in places if place[0] is data])
    value, way = holder[key], random.random()
    if way < 0.12:
        del holder[key]
    elif way < 0.2 and isinstance(holder, list):
        holder.insert(random.randrange(len(holder)), copy.deepcopy(value))
    elif way < 0.2:
        holder[random.choice(TEXTS)] = holder.pop(key) if random.random() < 0.5 else odd_value(random)
    elif way < 0.45:  # What stands elsewhere under the same key is the likeliest to get past the first checks.
        alike = [other[name] for other, name in places if name == key or type(other[name]) is type(value)]
        holder[key] = copy.deepcopy(random.choice(alike))
    elif way < 0.8 and isinstance(value, bool):
        holder[key] = not value
    elif way < 0.8 and isinstance(value, int | float):
        holder[key] = random.choice((*NUMBERS, -value, value + 1, value - 1))
    elif way < 0.8 and isinstance(value, str):
        holder[key] = random.choice(TEXTS + CODE)
    else:
        holder[key] = odd_value(random)


def spoil_bytes(random, content, within=None):
    """`within` keeps the changes to so many first bytes."""
    content = bytearray(content)
    for _ in range(random.choice((1, 1, 1, 2, 4, 16))):
        if not content:
            break
        at, length = random.randrange(min(within or len(content), len(content))), random.choice((1, 2, 4, 8, 64))
        match random.choices(("flip", "set", "fill", "drop", "double", "insert", "cut"), (5, 5, 2, 2, 2, 2, 1))[0]:
            case "flip":
                content[at] ^= 1 << random.randrange(8)
            case "set":
                content[at] = random.choice(b'\0\x01\x7f\x80\xff0199-.,;"\n\r\t e[{')
            case "fill":
                content[at : at + length] = bytes([random.choice(b"\0\xff9")]) * len(content[at : at + length])
            case "drop":
                del content[at : at + length]
            case "double":
                content[at:at] = content[at : at + length]
            case "insert":
                content[at:at] = random.choice((*(text.encode() for text in TEXTS + CODE), PICKLE))
            case "cut":
                del content[at:]
    return bytes(content)


def spoil_message(random, message):
    """Change one field somewhere in a protocol buffer, in place."""

    def messages(one):
        yield one
        for field, value in one.ListFields():
            if field.message_type:
                for inner in [value] if hasattr(value, "ListFields") else value:
                    yield from messages(inner)

    found = list(messages(message))
    chosen = random.choice(found)
    present = [field for field, _ in chosen.ListFields()]
    field = random.choice(present if present and random.random() < 0.85 else chosen.DESCRIPTOR.fields)
    value = getattr(chosen, field.name)
    is_list = hasattr(value, "extend")
    if is_list and len(value) and random.random() < 0.3:
        del value[random.randrange(len(value))]
    elif is_list and len(value) and random.random() < 0.2:
        value.append(random.choice(value))
    elif field.message_type and is_list:
        value.add()
    elif field.message_type or random.random() < 0.1:
        chosen.ClearField(field.name)
    else:
        if field.enum_type:
            new = random.choice(field.enum_type.values).number
        elif field.type == field.TYPE_STRING:
            names = [
                text
                for one in found
                for _, held in one.ListFields()
                for text in (held if hasattr(held, "extend") else [held])
                if isinstance(text, str)
            ]
            new = random.choice(random.choice((names, names, TEXTS + CODE)))
        elif field.type == field.TYPE_BYTES:
            new = spoil_bytes(random, b"a" if is_list else value or b"a")
        elif field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
            new = random.choice((0.0, -1.0, 0.5, 1e-45, 3e38, float("inf"), float("nan")))
        else:
            least = 0 if field.type == field.TYPE_UINT64 else -5
            large = (2**31 - 1, *[2**40, 2**63 - 1] * (field.type != field.TYPE_INT32))
            new = random.choice(
                (*range(least, 6), *range(27), 513, 10**6, *large) if random.random() < 0.5 else range(least, 6)
            )
        if not is_list:
            setattr(chosen, field.name, new)
        elif len(value) and random.random() < 0.8:
            value[random.randrange(len(value))] = new
        else:
            value.append(new)
