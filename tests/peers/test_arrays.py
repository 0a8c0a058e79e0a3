"""Arrays: the types and values of arithmetic are NumPy 2's."""

import operator

import numpy as np
import pytest

DTYPES = ["bool", "uint8", "int32", "int64", "float32", "float64", "complex64", "complex128"]

# Each is Lua in a and b, and the same in NumPy.
OPERATIONS = {
    "a + b": operator.add,
    "a * b": operator.mul,
    "b - a": lambda a, b: b - a,
    "a / b": operator.truediv,
    "a // b": operator.floordiv,
    "a % b": operator.mod,
    "a ^ b": np.power,
    "rille.maximum(a, b)": np.maximum,
    "rille.clip(a, 0, b)": lambda a, b: np.clip(a, 0, b),
    "rille.where(rille.eq(a, 1), a, b)": lambda a, b: np.where(a == 1, a, b),
    "rille.lt(a, b)": operator.lt,
}
ORDERED = ("//", "%", "maximum", "clip", "lt")


def sample(dtype):
    return np.array([1, 2, 7, 200]).astype(dtype)


def compare(rille, code, pairs):
    """Each pair is a dtype and a dtype or a number. It is computed at once, and fused."""
    lines = [f"local function f(a, b) return {code} end", "local all = {}"]
    for dtype in DTYPES:
        np.save(f"{dtype}.npy", sample(dtype))
    for k, (first, second) in enumerate(pairs):
        b = f'rille.load "{second}.npy"' if second in DTYPES else repr(second)
        lines.append(f'do local a, b = rille.load "{first}.npy", {b}')
        lines.append(f"all.eager{k}, all.fused{k} = f(a, b), rille.fuse(f)(a, b) end")
    rille("\n".join([*lines, 'rille.save("all.npz", all)']))
    with np.load("all.npz") as found, np.errstate(all="ignore"):
        for k, (first, second) in enumerate(pairs):
            b = sample(second) if second in DTYPES else second
            expected = OPERATIONS[code](sample(first), b)
            for way in ("eager", "fused"):
                what = f"{way} {code} of {first} and {second}"
                assert found[f"{way}{k}"].dtype == expected.dtype, what
                np.testing.assert_allclose(found[f"{way}{k}"], expected, rtol=2e-6, err_msg=what)


def dtypes_for(code):
    is_ordered = any(word in code for word in ORDERED)
    return [dtype for dtype in DTYPES if not (is_ordered and "complex" in dtype)]


@pytest.mark.parametrize("code", OPERATIONS)
def test_an_array_with_a_number(code, rille):
    numbers = [2, 2.0, 2.5] if code == "a ^ b" else [2, 2.0, 2.5, 1e5, 1e17]
    compare(rille, code, [(dtype, number) for dtype in dtypes_for(code) for number in numbers])


@pytest.mark.parametrize("code", [code for code in OPERATIONS if code != "a ^ b"])
def test_two_arrays(code, rille):
    # Two bools give NumPy's int8, which Rille lacks; and to clip, false is no bound.
    dtypes = dtypes_for(code)
    compare(rille, code, [(a, b) for a in dtypes for b in dtypes if b != "bool"])


def test_long_integers_stay_exact(rille):
    first = 5853498713190525697
    ids = np.array([first, first - 1])
    rille(f"""
        local ids = rille.array {{ {first}, {first - 1} }}
        rille.save("all.npz", {{
          list = ids,
          sum = ids + {{ 1, 2 }},
          equal = rille.eq(ids, {{ {first} }}),
          joined = rille.concatenate {{ ids, {{ 3 }} }},
          chosen = rille.where({{ true, false }}, {first}, 0),
        }})
    """)
    expected = {
        "list": ids,
        "sum": np.add(ids, [1, 2]),
        "equal": ids == [first],
        "joined": np.concatenate([ids, [3]]),
        "chosen": np.where([True, False], first, 0),
    }
    with np.load("all.npz") as found:
        for name, values in expected.items():
            np.testing.assert_array_equal(found[name], values, strict=True)
