"""Where credentials lie in a text, and whether a given value is one."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from ahocorasick_rs import BytesAhoCorasick

from retrylab.masking.documents import multipart_fields, xml_credentials
from retrylab.masking.escapes import inner_texts
from retrylab.masking.names import (
    LONGEST_NAME,
    STEMS,
    NameMeaning,
    is_credential,
    is_credential_parameter,
    meaning_of,
)
from retrylab.masking.random_values import looks_random
from retrylab.masking.shapes import SHAPES, cards_and_phrases, shape_at
from retrylab.masking.spans import Found

# One pass over a text finds every place that is worth a closer look.
_CLUES = (*STEMS, *SHAPES)
_CLUE_FINDER = BytesAhoCorasick([clue.lower().encode() for clue in _CLUES])
_DEEPEST_ESCAPING = 3

_NAME_END = re.compile(rb"(?>[\w.\-]|(?<=contrase)\?){0,100}+(?>\]|%5d)?+")
_NAME_START = re.compile(rb"[\w.\-]{0,100}+")
_STRING = r'(?>[^"\\]++|\\.?)*+'
_NUMBER = r"-?\d[\d.eE+-]*+"
_SPACE = r"\s{0,40}+"
_OTHER_FIELDS = r'(?>"(?![Vv]alue")\w{1,30}+"\s*+:\s*+(?:"[^"\\]{0,80}+"|\w++)\s*+,\s*+){0,3}+'
_VALUE = re.compile(
    rf"""
      "\s*+:\s*+(?: "(?P<json>{_STRING}) | (?P<number>{_NUMBER}) | (?P<nest>\[|\{{(?!\{{)) )
    | "\s*+,\s*+{_OTHER_FIELDS}"[Vv]alue"\s*+:\s*+"(?P<row>{_STRING})
    | "\s*+,\s*+"(?P<pair>(?=[^"\d]*+\d){_STRING})(?="\s*+\])
    | {_SPACE}:{_SPACE}\$(?P<graphql_variable>[A-Za-z_]\w*+)(?={_SPACE}[,)}}]|\s\w++:)
    | :[ ]?String!?[ ]?=[ ]?"(?P<graphql_default>[^"\\]*+)
    | '\s*+:\s*+'(?P<single_quoted>[^'\r\n]*+)
    | ["'][ ](?:value|content)=["'](?P<input>[^"'<>]*+)
    | ["'](?:\s++[\w-]++=["'][^"'<>]*+["']){{0,5}}?\s++value=["'](?P<later_input>[^"'<>]*+)
    | ["']?\s(?:[^<>]{{0,200}}?\s)?value=(?P<bare_input>[^"'\s<>]++)
    | ["'](?:\s[^<>]{{0,200}}+)?>(?P<named_element>[^<]++)(?=</(?:textarea|param|prop|value|string))
    | {_SPACE}:{_SPACE}"{{3}}(?P<block>(?>[^"]++|"(?!""))*+)
    | (?:[ ]?=[ ]?|:[ ]?)(?:"(?P<quoted>{_STRING})|'(?P<attribute>[^'\r\n]*+))
    | {_SPACE}:{_SPACE}"(?P<argument>{_STRING})
    | '?:{_SPACE}\[(?={_SPACE}["'])(?P<list>[^\]]*+)
    | '?:{_SPACE}\[?\{{(?!\{{)(?P<object>(?>\{{\{{[^{{}}]*+\}}\}}|[^}}])*+)
    | '?:[ ]?(?P<bare_number>\d++)(?=[ ]?[,)}}])
    | (?:(?:\[|%5[Bb])\w{{0,50}}+(?:\]|%5[Dd])){{0,3}}=(?P<form>(?>[^&\s"<>\\]++|\\(?!"|u0026))*+)
    | [ ]=[ ](?P<setting>[^\s"<>]++)(?=[ \t]*+(?:[\r\n]|\Z))
    | :[ ](?!\$[A-Za-z_]\w*+\s*+(?:[,)}}\r\n]|\Z))(?P<line>[^\r\n"]*+)
    | (?:\s[^<>]{{0,300}}+)?>(?:<!\[CDATA\[(?P<cdata>(?>[^\]]++|\](?!\]>))*+)|(?P<xml>[^<]*+))
    """,
    re.VERBOSE | re.DOTALL,
)
_CERTAIN_SYNTAXES = frozenset(
    {"json", "number", "nest", "row", "single_quoted", "input"}
    | {"quoted", "attribute", "form", "line", "cdata", "xml"}
)
_NESTED = re.compile(rf'"(?P<text>{_STRING})"?(?P<key>\s*+:)?|(?P<number>{_NUMBER})|[][{{}}]')
_LISTED = re.compile(rf""""({_STRING})"?|'([^']*+)'?""")
_EARLIER_INPUT = re.compile(r"""<input\s[^<>]{0,300}?\bvalue=["']([^"'<>]++)""", re.IGNORECASE)
_EARLIER_ROW = re.compile(
    rf'\{{\s*+"[Vv]alue"\s*+:\s*+"({_STRING})"\s*+,\s*+"(?:[Nn]ame|[Kk]ey)"\s*+:\s*+"'
)
_ESCAPED_KEY = re.compile(r'"(\w{0,40}+(?>\\u00\w\w\w{0,40}+){1,40}+)"(?=\s*+:)')
# JSON-RPC's parameters may have no names, so none of a login's is kept.
_RPC_LOGIN = re.compile(
    r'"method"\s*+:\s*+"[\w./]{0,40}?(?i:log[io]n|auth(?!or)|unlock|passphrase|privkey)\w*+"'
    r'[^][{}]{0,100}?"params"\s*+:\s*+(?=\[)'
)
_URL_PASSWORD = re.compile(r"://[^\s/:@\"<>]*+:([^\s/@\"<>]++)@")
_URL_LOGIN = re.compile(r"(?>\s*+(?:[A-Za-z][A-Za-z0-9+.-]*+:)?//)?+(?:([^/?#]*)@)?")
_PASSWORD_WITH_SLASH = re.compile(r"[^:/?#\[]*+:(?!\d*+(?:[/?#]|$)|\{\{)([^@]*+)@")
_QUERY_ITEM = re.compile(r"[?&#]([^=&#?]*+)=([^&#]++)")
_QUERY_SEPARATORS = ("?", "&", ";")
_OAUTH = re.compile(
    r"\b(?:state|grant_type|client_id|redirect_uri|code_verifier|session_state|iss)(?:=|\"|%3D)"
    r"|callback|oauth|/(?:cb|auth\w*|login|signin[\w-]*|token|redirect)\b",
    re.IGNORECASE,
)
_OAUTH_REQUEST = re.compile(r"grant_?type|code_?verifier|redirect_?uri|client_?id", re.IGNORECASE)
_ONLY_A_KEY = re.compile(r'\s*+\{\s*+"key"\s*+:\s*+"\w++"\s*+\}\s*+')
_MIXED = re.compile(r"(?=.*\d)(?=.*[a-z])[\w./+=-]{8,}")
_CONTEXT_LENGTH = 300
_ONE_TIME_CODE = re.compile(r"\d{4,8}|\d{3}[ -]\d{3}")
_SIGN_IN = re.compile(r"phone|mobile|mail|verif|otp|sms|factor|mfa|challenge|session", re.I)
_ANSWER_FIELDS = re.compile(r'"(?:error\w*|message|msg|success|status|data)"', re.IGNORECASE)


def marks_credential(name: str, source: str = "", value: str = "") -> bool:
    """Whether a variable is a secret by its name, by where it was read, or by its value's shape.

    `source` is a JSONPath, a header's name or a regular expression.
    """
    names = [name, *re.findall(r"[A-Za-z][\w-]+", source)]
    if is_credential_parameter(name) or any(map(is_credential, names)):
        return True
    if is_credential_parameter(names[-1]) or next(credential_values(value), None):
        return True
    is_oauth_code = "code=" in source and is_credential_field("code", value)
    return is_oauth_code or any(
        meaning_of(each[-LONGEST_NAME:]).depends_on_value and looks_random(value)
        for each in (name, names[-1])
    )


def is_credential_field(name: str, value: str, context: str = "") -> bool:
    """For a field of a form. `context` is the text around it, such as the other fields."""
    meaning = meaning_of(name[-LONGEST_NAME:])
    if meaning.may_be_one_time_code and _is_one_time_code(value, context):
        return True
    if not meaning.depends_on_value:
        return meaning.in_body
    if name.lower() not in ("code", "ticket"):
        return looks_random(value)
    if len(value) > 3 and _OAUTH.search(context):
        return True
    is_mixed = len(value) >= 8 and not value.isalpha() and not value.isupper()
    return not value.isdigit() and (len(value) >= 12 or is_mixed)


def credential_values(text: str, depth: int = 0) -> Iterator[Found]:
    """Values with a credential's shape, and values under a credential's name.

    Names are found in JSON, forms, multipart, XML, HTML, GraphQL, URLs and header lines, and in
    any of them that is escaped inside another. A text may be cut short or malformed.
    """
    if len(text) < 5:
        return
    encoded = text.encode("ascii", "replace")
    folded = encoded.lower()
    names: list[int] = []
    name_end = shape_end = 0
    for clue, position, _ in _CLUE_FINDER.find_matches_as_indexes(folded, overlapping=True):
        if clue >= len(STEMS):
            if position >= shape_end:
                shape, shape_end = shape_at(text, position, _CLUES[clue])
                yield from [shape] if shape else ()
        elif position >= name_end:
            start, name_end = _name_around(text, folded, position)
            meaning = meaning_of(text[start:name_end].removesuffix("%5D").removesuffix("%5d"))
            if meaning.matters:
                names.append(position)
                found, name_end = _named_values(text, start, name_end, meaning)
                yield from found
    yield from _in_json(text, folded)
    if names or b"<methodname>" in folded:
        yield from _in_documents(text, folded, names, depth)
    if "@" in text:
        yield from (Found(*match.span(1)) for match in _URL_PASSWORD.finditer(text))
    if len(text) > 12:
        yield from cards_and_phrases(text, encoded)


def _in_json(text: str, folded: bytes) -> Iterator[Found]:
    """Those that have no name, or whose name an escape hides."""
    if b'"params"' in folded and (login := _RPC_LOGIN.search(text)):
        yield from _nested_values(text, login.end(), meaning_of("tokens"))[0]
    for key in _ESCAPED_KEY.finditer(text) if b"\\u00" in folded else ():
        if (meaning := meaning_of(unquote(key[1].replace("\\u00", "%")))).in_body:
            yield from _named_values(text, *key.span(1), meaning)[0]


def _in_documents(text: str, folded: bytes, names: list[int], depth: int) -> Iterator[Found]:
    yield from xml_credentials(text)
    if b"content-disposition" in folded:
        for name, part in multipart_fields(text):
            if is_credential_field(name, text[part.start : part.end], text[:_CONTEXT_LENGTH]):
                yield part
    for inner in inner_texts(text, names) if depth < _DEEPEST_ESCAPING else ():
        found = credential_values(inner.text, depth + 1)
        yield from (inner.in_outer(each) for each in found if not each.may_be_id)


def url_credentials(url: str) -> Iterator[Found]:
    """A URL's login, and the credentials in its path, query and fragment."""
    login = _URL_LOGIN.match(url)
    assert login  # every part of the pattern is optional
    user, _, password = (login[1] or "").partition(":")
    if password:
        yield Found(login.start(1) + len(user) + 1, login.end(1))
    elif user:
        yield Found(login.start(1), login.start(1) + len(user))
    elif match := _PASSWORD_WITH_SLASH.match(url, login.end()):
        yield Found(*match.span(1))
    for item in _QUERY_ITEM.finditer(url):
        meaning = meaning_of(unquote(item[1])[-LONGEST_NAME:])
        if meaning.in_header_or_query:
            yield Found(*item.span(2), name_start=item.start(1), is_certain=meaning.is_certain)
    yield from credential_values(url)


def _name_around(text: str, folded: bytes, stem: int) -> tuple[int, int]:
    before = folded[max(0, stem - LONGEST_NAME) : stem][::-1]
    start = _past_escape(text, stem - _matched_end(_NAME_START, before, 0), stem)
    return start, _matched_end(_NAME_END, folded, stem)


def _matched_end(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _past_escape(text: str, start: int, stem: int) -> int:
    """The letters and digits of an escape, such as `%26` or `\\n`, are no part of the name."""
    match text[start - 1 : start]:
        case "%":
            return min(stem, start + 2)
        case "\\":
            return min(stem, start + (5 if text[start] == "u" else 1))
    return start


def _named_values(
    text: str, name_start: int, name_end: int, meaning: NameMeaning
) -> tuple[list[Found], int]:
    """The values that belong to one name, and where the search goes on."""
    glimpse = _VALUE.match(text, name_end, name_end + 1000)
    if not glimpse or not glimpse.lastgroup:
        return _earlier_value(text, name_start) if meaning.in_body else [], name_end
    if not _is_field(text, name_start, glimpse, meaning):
        return [], name_end
    match = _VALUE.match(text, name_end) if glimpse.end() > name_end + 990 else glimpse
    if not match or not (syntax := match.lastgroup):
        return [], name_end
    start, end = match.span(syntax)
    is_certain = meaning.is_certain and syntax in _CERTAIN_SYNTAXES
    if syntax == "graphql_variable":
        return _graphql_variable(text, match[syntax], end), end
    if syntax == "nest":
        return _nested_values(text, start, meaning)
    if syntax in ("list", "object"):
        if text[start:end].partition('"')[0].endswith("\\"):
            return [], name_end  # it is inside a JSON string, which is read once it is unescaped
        items = _LISTED.finditer(text, start, end)
        values = (item for item in items if not text.startswith(":", item.end()))
        spans = (item.span(item.lastindex or 0) for item in values)
        return [Found(*span, is_certain=False) for span in spans], end
    if not text[start:end].strip():
        return [], end
    return [Found(start, end, syntax == "number", name_start, is_certain)], end


def _is_field(text: str, name_start: int, value: re.Match[str], meaning: NameMeaning) -> bool:
    """Tells a field from a sentence or a type declaration that holds the same word."""
    syntax, before = value.lastgroup, text[max(0, name_start - LONGEST_NAME) : name_start]
    if meaning.depends_on_value or meaning.may_be_one_time_code:
        return _is_credential_here(text, name_start, value, meaning)
    if syntax == "form" and before.endswith(_QUERY_SEPARATORS):
        return True
    if syntax == "json" and _ONLY_A_KEY.fullmatch(text):  # as Django's logins answer
        return looks_random(value[syntax])
    if not meaning.in_body or (meaning.may_count and syntax in ("number", "bare_number")):
        return False
    if syntax in ("xml", "cdata"):
        return before.endswith("<") or bool(re.search(r"<[\w-]+:$", before))
    if syntax == "pair":
        return before.removesuffix('"').rstrip().endswith("[")
    if syntax in ("bare_input", "named_element"):
        return before.rstrip("\"'").lower().endswith(" name=")
    if syntax in ("line", "setting"):
        return before.rstrip(" \t>-")[-1:] in ("", "\n") or before.endswith(("-H '", '-H "'))
    return True


def _is_one_time_code(value: str, context: str) -> bool:
    """An error's code is a number too, but stands in an answer beside a message or a status."""
    if not _ONE_TIME_CODE.fullmatch(value) or _ANSWER_FIELDS.search(context):
        return False
    return len(value) >= 6 or bool(_SIGN_IN.search(context)) or len(context) < 20


def _is_credential_here(
    text: str, name_start: int, value: re.Match[str], meaning: NameMeaning
) -> bool:
    syntax = value.lastgroup or ""
    name, content = text[name_start : value.start()], value[syntax]
    context = text[max(0, name_start - _CONTEXT_LENGTH) : value.end() + _CONTEXT_LENGTH]
    if meaning.may_be_one_time_code and _is_one_time_code(content, context):
        return syntax != "number" or len(content) == 6
    if (
        len(content) <= 3
        or syntax in ("number", "line", "list", "object")
        or not meaning.depends_on_value
    ):
        return False
    if syntax == "form":
        return is_credential_field(name, content, context)
    if name == "code" and '"error' not in context and '"message"' not in context:
        is_callback = '"state"' in context and _MIXED.fullmatch(content)
        return bool(is_callback or _OAUTH_REQUEST.search(context)) or looks_random(content)
    is_token = name in ("access", "refresh") and len(content) >= 12 and _MIXED.fullmatch(content)
    return bool(is_token) or looks_random(content)


def _graphql_variable(text: str, name: str, start: int) -> list[Found]:
    """With `login(password: $p)`, the variable `p` holds the password."""
    for variables in (text.find('"variables"', start), text.rfind('"variables"', 0, start)):
        if variables >= 0 and (at := text.find(f'"{name}"', variables, variables + 10_000)) >= 0:
            value = _VALUE.match(text, at + 1 + len(name))
            if value and value["json"]:
                return [Found(*value.span("json"), name_start=at + 1, is_certain=False)]
    return []


def _earlier_value(text: str, name_start: int) -> list[Found]:
    """The value of an HTML input, or of a row in JSON, may come before its name."""
    if text.endswith('"', 0, name_start):
        row_start = text.rfind("{", max(0, name_start - 4096), name_start)
        if row_start >= 0 and (row := _EARLIER_ROW.fullmatch(text, row_start, name_start)):
            return [Found(*row.span(1), is_certain=False)]
    if not text.endswith(('name="', "name='"), 0, name_start):
        return []
    tag_start = text.rfind("<", max(0, name_start - 65_536), name_start)
    match = _EARLIER_INPUT.match(text, tag_start, name_start) if tag_start >= 0 else None
    return [Found(*match.span(1), is_certain=False)] if match else []


def _nested_values(text: str, start: int, meaning: NameMeaning) -> tuple[list[Found], int]:
    found: list[Found] = []
    depth = 0
    for token in _NESTED.finditer(text, start):
        if token["text"] and not token["key"]:
            found.append(Found(*token.span("text"), is_certain=meaning.is_certain))
        elif token["number"] and not meaning.may_count and not text[token.start() - 1].isalpha():
            found.append(Found(*token.span(), is_number=True, is_certain=meaning.is_certain))
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth == 0:
            return found, token.end()
    return found, len(text)
