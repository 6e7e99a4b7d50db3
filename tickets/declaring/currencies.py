"""How finely each currency is divided, by ISO 4217."""

from decimal import Decimal

_NOT_IN_HUNDREDTHS = {
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
}
_PLACES = {code: places for places, codes in _NOT_IN_HUNDREDTHS.items() for code in codes.split()}


def too_fine(amount: Decimal, currency: str) -> str:
    """Why nobody could pay this amount, in words that follow its name; or empty."""
    places = _PLACES.get(currency, 2)
    if len(f"{amount:f}".partition(".")[2].rstrip("0")) <= places:
        return ""
    return f"can have {f'at most {places}' if places else 'no'} decimal places in {currency}"
