"""The default word groups of Figures 8 and 9. The Snakefile imports this, so it needs no numpy."""

_WORDS = {
    "fruits": "apple banana cherry grape lemon melon olive peach pear pineapple plum strawberry",
    "colours": "black blue brown green grey pink purple red scarlet violet white yellow",
    "animals": "cat cow deer dog elephant goat horse lion monkey rabbit sheep wolf",
    "countries": "australia brazil canada china egypt france germany india italy japan peru spain",
}
DEFAULT_GROUPS = {name: tuple(words.split()) for name, words in _WORDS.items()}
