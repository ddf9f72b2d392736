"""Postman's dynamic variables, such as `{{$timestamp}}`. Each use gets a value of its own."""

import random
import string
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from uuid import uuid4

Maker = Callable[[], str]

# A load test registers many users, so their names must not repeat with the run's seed.
_RANDOM = random.SystemRandom()


def _one_of(choices: str) -> Maker:
    listed = [choice.strip() for choice in choices.split(",")]
    return lambda: _RANDOM.choice(listed)


def _characters(alphabet: str, count: int) -> Maker:
    return lambda: "".join(_RANDOM.choices(alphabet, k=count))


def _several(maker: Maker, count: int, separator: str = " ") -> Maker:
    return lambda: separator.join(maker() for _ in range(count))


def _number(low: int, high: int) -> Maker:
    return lambda: str(_RANDOM.randint(low, high))


def _decimal(low: float, high: float, places: int) -> Maker:
    return lambda: f"{_RANDOM.uniform(low, high):.{places}f}"


def _date(earliest_days: int, latest_days: int) -> Maker:
    def make() -> str:
        moment = datetime.now(UTC) + timedelta(days=_RANDOM.uniform(earliest_days, latest_days))
        return moment.strftime("%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)")

    return make


_first_name = _one_of("Ada, Bruno, Chen, Dara, Elif, Femi, Greta, Hugo, Ines, Jonas, Kaito, Lena")
_last_name = _one_of("Abara, Berg, Costa, Dubois, Evans, Fischer, Gupta, Haddad, Ito, Novak")
_noun = _one_of("anchor, bridge, candle, engine, garden, harbour, ladder, mirror, river, window")
_adjective = _one_of("bright, compact, gentle, modern, plain, quiet, rapid, solid, tidy, warm")
_verb = _one_of("build, carry, count, find, join, lift, open, print, send, sort")
_latin = _one_of("amet, dolor, enim, ipsum, labore, magna, minim, nisi, quis, tempor, ut, velit")
_street = _one_of("Birch Lane, Canal Street, Hill Road, Market Square, Mill Way, Park Avenue")
_product = _one_of("Chair, Gloves, Hat, Keyboard, Lamp, Shoes, Table, Towel")
_material = _one_of("Cotton, Granite, Plastic, Rubber, Steel, Wooden")
_company_suffix = _one_of("Group, Inc, LLC")
_extension = _one_of("gif, html, jpeg, mp3, pdf, png")
_words = _several(_noun, 3)


def _user_name() -> str:
    return f"{_first_name()}.{_last_name()}{_RANDOM.randrange(10**6)}"


def _sentence() -> str:
    return _several(_latin, 6)().capitalize() + "."


def _phone() -> str:
    return f"{_RANDOM.randint(200, 999)}-555-01{_RANDOM.randrange(100):02}"


def _domain() -> str:
    """Addresses stay under example.com, so that a server's mail reaches nobody."""
    return f"{_noun()}.example.com"


DYNAMIC: dict[str, Maker] = {
    "$timestamp": lambda: str(int(datetime.now(UTC).timestamp())),
    "$timestampMs": lambda: str(int(datetime.now(UTC).timestamp() * 1000)),
    "$isoTimestamp": lambda: datetime.now(UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
    "$newUuid": lambda: str(uuid4()),
    "$randomInt": _number(0, 1000),
    "$randomBoolean": _one_of("true, false"),
    "$randomAlphaNumeric": _characters(string.ascii_lowercase + string.digits, 1),
    "$randomPassword": _characters(string.ascii_letters + string.digits, 15),
    "$randomColor": _one_of("black, blue, green, grey, orange, purple, red, white, yellow"),
    "$randomHexColor": lambda: f"#{_RANDOM.getrandbits(24):06x}",
    "$randomAbbreviation": _one_of("CSS, HTTP, JSON, PNG, SMS, SQL, TCP, XML"),
    "$randomSemver": _several(_number(0, 9), 3, "."),
    "$randomLocale": _one_of("de, en, es, fr, ja, pt, sv"),
    "$randomFirstName": _first_name,
    "$randomLastName": _last_name,
    "$randomFullName": lambda: f"{_first_name()} {_last_name()}",
    "$randomNamePrefix": _one_of("Dr., Mr., Mrs., Ms."),
    "$randomNameSuffix": _one_of("II, Jr., PhD, Sr."),
    "$randomUserName": _user_name,
    "$randomEmail": lambda: f"{_user_name()}@example.com",
    "$randomExampleEmail": lambda: f"{_user_name()}@example.net",
    "$randomPhoneNumber": _phone,
    "$randomPhoneNumberExt": lambda: f"{_RANDOM.randint(1, 99)}-{_phone()}",
    "$randomJobTitle": _one_of("Data Analyst, Lead Designer, Product Manager, Support Engineer"),
    "$randomJobArea": _one_of("Accounts, Marketing, Operations, Research, Security"),
    "$randomJobType": _one_of("Analyst, Designer, Engineer, Manager"),
    "$randomJobDescriptor": _one_of("Chief, Lead, Regional, Senior"),
    "$randomCity": _one_of("Accra, Bergen, Cusco, Kyoto, Leeds, Lyon, Perth, Porto, Pune"),
    "$randomStreetName": _street,
    "$randomStreetAddress": lambda: f"{_RANDOM.randint(1, 999)} {_street()}",
    "$randomCountry": _one_of("Brazil, Canada, France, Ghana, India, Japan, Norway, Peru"),
    "$randomCountryCode": _one_of("BR, CA, FR, GH, IN, JP, NO, PE"),
    "$randomLatitude": _decimal(-90, 90, 4),
    "$randomLongitude": _decimal(-180, 180, 4),
    "$randomIP": _several(_number(1, 254), 4, "."),
    "$randomIPV6": _several(_characters("0123456789abcdef", 4), 8, ":"),
    "$randomMACAddress": _several(_characters("0123456789abcdef", 2), 6, ":"),
    "$randomProtocol": _one_of("http, https"),
    "$randomDomainName": _domain,
    "$randomDomainWord": _noun,
    "$randomDomainSuffix": _one_of("com, info, net, org"),
    "$randomUrl": lambda: f"https://{_domain()}",
    "$randomImageUrl": lambda: f"https://{_domain()}/640/480",
    "$randomAvatarImage": lambda: f"https://{_domain()}/{_RANDOM.randrange(1000)}.jpg",
    "$randomUserAgent": lambda: f"Mozilla/5.0 (X11; Linux) Firefox/{_RANDOM.randint(100, 140)}.0",
    "$randomPrice": _decimal(0, 1000, 2),
    "$randomCurrencyCode": _one_of("BRL, CAD, EUR, GBP, INR, JPY, USD"),
    "$randomCurrencyName": _one_of("Euro, Indian Rupee, Pound Sterling, US Dollar, Yen"),
    "$randomCurrencySymbol": _one_of("$, €, £, ¥"),
    "$randomBankAccount": _characters(string.digits, 8),
    "$randomBankAccountName": _one_of("Checking Account, Savings Account"),
    "$randomCreditCardMask": _characters(string.digits, 4),
    "$randomTransactionType": _one_of("deposit, invoice, payment, withdrawal"),
    "$randomCompanyName": lambda: f"{_last_name()} {_company_suffix()}",
    "$randomCompanySuffix": _company_suffix,
    "$randomCatchPhrase": lambda: f"{_adjective().title()} {_adjective()} {_noun()}",
    "$randomDepartment": _one_of("Books, Garden, Grocery, Music, Sports, Tools, Toys"),
    "$randomProduct": _product,
    "$randomProductAdjective": lambda: _adjective().title(),
    "$randomProductMaterial": _material,
    "$randomProductName": lambda: f"{_adjective().title()} {_material()} {_product()}",
    "$randomDatePast": _date(-365, 0),
    "$randomDateRecent": _date(-1, 0),
    "$randomDateFuture": _date(0, 365),
    "$randomWeekday": lambda: datetime(2001, 1, _RANDOM.randint(1, 7)).strftime("%A"),
    "$randomMonth": lambda: datetime(2001, _RANDOM.randint(1, 12), 1).strftime("%B"),
    "$randomFileName": lambda: f"{_adjective()}_{_noun()}.{_extension()}",
    "$randomFileExt": _extension,
    "$randomMimeType": _one_of("application/json, application/pdf, image/png, text/plain"),
    "$randomNoun": _noun,
    "$randomVerb": _verb,
    "$randomAdjective": _adjective,
    "$randomWord": _noun,
    "$randomWords": _words,
    "$randomPhrase": lambda: f"{_verb().title()} the {_adjective()} {_noun()}!",
    "$randomLoremWord": _latin,
    "$randomLoremWords": _several(_latin, 3),
    "$randomLoremSlug": _several(_latin, 3, "-"),
    "$randomLoremSentence": _sentence,
    "$randomLoremSentences": _several(_sentence, 3),
    "$randomLoremText": _several(_sentence, 3),
    "$randomLoremParagraph": _several(_sentence, 4),
    "$randomLoremParagraphs": _several(_sentence, 12),
    "$randomLoremLines": _several(_sentence, 3, "\n"),
}
