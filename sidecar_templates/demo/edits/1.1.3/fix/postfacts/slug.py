import re
import unicodedata


def slug(title):
    plain = "".join(c for c in unicodedata.normalize("NFKD", title) if not unicodedata.combining(c))
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))
