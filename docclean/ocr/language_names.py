"""Languages as people type them, and as Tesseract names them."""

import re

AUTO = "auto"
OTHER_NAMES = {"zh": "chi_sim", "zh-cn": "chi_sim", "zh-hans": "chi_sim", "zh-tw": "chi_tra", "zh-hant": "chi_tra"}
OTHER_NAMES |= {"zho": "chi_sim", "nb": "nor", "sh": "hrv"}
TAGS = {"chi_sim": "zh-Hans", "chi_tra": "zh-Hant", "frk": "de"}


def tesseract_name(typed: str) -> str:
    """de, DE, de-AT and ger all give deu. Any other name, such as that of a model of one's own, is left as it is."""
    name = typed.lower().replace("_", "-")
    if name in OTHER_NAMES or not re.fullmatch(r"[a-z]{2}(-[a-z]{2})?|[a-z]{3}", name):
        return OTHER_NAMES.get(name, typed)
    from langcodes import Language

    try:
        code = Language.get(name, normalize=len(name) == 3).to_alpha3()
    except LookupError, ValueError:
        return typed
    # Three letters are Tesseract's own name, unless they are a library catalogue's code for the language.
    is_catalogued = len(name) == 3 and Language.get(code).to_alpha3("B") == name
    return code if len(name) != 3 or is_catalogued else name


def language_tag(name: str) -> str:
    """BCP 47 for one of Tesseract's names: deu gives de. Empty for a model that is no language."""
    from langcodes import standardize_tag

    code = name.partition("_")[0]
    return TAGS.get(name) or (standardize_tag(code) if re.fullmatch("[a-z]{3}", code) else "")


def normalised(lang: str) -> str:
    names = list(dict.fromkeys(map(tesseract_name, filter(None, re.split(r"[+,;\s]+", lang)))))
    return AUTO if not names or lang.strip().lower() == AUTO else "+".join(names)
