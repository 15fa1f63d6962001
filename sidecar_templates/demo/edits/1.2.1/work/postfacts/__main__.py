import sys
from pathlib import Path

from postfacts.keywords import keywords
from postfacts.reading import minutes
from postfacts.slug import slug


def figures(post):
    title = post.partition("\n")[0]
    return f"/{slug(title)}: {minutes(post)} min, about {', '.join(keywords(post))}"


if __name__ == "__main__":
    print(figures(Path(sys.argv[1]).read_text(encoding="utf-8")))
