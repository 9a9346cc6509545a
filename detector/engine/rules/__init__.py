"""One module for each rule, which it names `check`. A rule says what is wrong with one object, and since when."""
