"""The Python that docs/python.md says converts, as forms with holes.

`<i>` is any whole number, `<f>` a float, `<n>` either, `<b>` a bool, `<s>` a text, `<l>` a list of
numbers, `<w>` a list of texts, `<g>` a list of such lists of numbers, and `<a>` anything. A capital
is a variable of that kind. The other holes are named in `VALUES`.
"""


def forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" ; ")]


LITERALS = {
    "i": forms("0 ; 1 ; 2 ; 3 ; 7 ; -1 ; -2 ; -7 ; 10 ; 60 ; 86400 ; 9007199254740993 ; 0x1F"),
    "f": forms("0.0 ; -0.0 ; 0.5 ; 2.5 ; -1.5 ; 2.0 ; 1.0 ; 0.1 ; 2.675 ; 1e16 ; 1e-7 ; math.pi"),
    "b": forms("True ; False"),
    "s": forms("""
        '' ; 'a' ; 'ab' ; 'Zoë' ; 'straße' ; ' a b ' ; 'a,b,,c' ; '12' ; '日本😀' ; '{x}%' ; 'İǆ'
    """),
    "l": forms("[] ; [4] ; [3, 1, 2] ; [0, -5, 2, 2, 9] ; [1, 2.0, True, 0] ; [7, 7, 8, 1]"),
    "w": forms("['b', 'A', 'é'] ; ['10', '9', '', 'a'] ; ['a', 'a', 'B']"),
    "g": forms("[[1, 2], [3, 4, 5]] ; [[0, 1]] * 2"),
    "a": forms("None ; 0 ; '' ; 'a' ; 1.0 ; True"),
}

VALUES = {
    "i": forms("""
        <i> + <i> ; <i> - <i> ; <i> * <i> ; <i> // <divisor> ; <i> % <divisor> ; <i> ** <few>
        -<i> ; <i> + 1 ; <i> - 1 ; <i> * 3600 ; <b> + <b> ; <i> - <i> - <i> ; -<b>
        abs(<i>) ; len(<sized>) ; min(<i>, <i>) ; max(<i>, <i>, <i>) ; int(<n>) ; int(<b>)
        round(<n>) ; round(<i>, -1) ; math.floor(<n>) ; math.ceil(<n>) ; math.trunc(<f>)
        math.gcd(<i>, <i>) ; <s>.count(<s>) ; <s>.find(<s>) ; <s>.rfind(<s>) ; <l>.count(<a>)
        (<l> + [2]).index(2) ; int(str(<i>)) ; ord((<s> + 'x')[0]) ; <i> or <i> ; <i> and <i>
        <i> if <test> else <i> ; min(max(<i>, <i>), <i>) ; <s>.find(<s>) + 1
    """),
    "f": forms("""
        <f> + <n> ; <n> - <f> ; <f> * <n> ; <n> / <divisor> ; <f> // <divisor> ; <n> % 1.5
        <f> ** <few> ; 2 ** -<few> ; -<f> ; abs(<f>) ; float(<i>) ; float(str(<f>)) ; 10 ** <f> % 7
        round(<f>, <few>) ; math.sqrt(abs(<n>)) ; math.log(abs(<n>) + 1) ; math.sin(<n>)
        math.pow(<n>, 2) ; math.log10(abs(<n>) + 1) ; math.exp(<few>) ; <f> or <f>
    """),
    "n": forms("""
        <i> ; <i> ; <f> ; <f> ; sum(<l>) ; sum(<l>, <n>) ; min(<full>) ; max(<full>) ; <n> + <n>
        min(<n>, <n>) ; max(<n>, <b>) ; <full>[<index>] ; <L>[<end>] ; <G>[<end>][<end>]
        <full>.pop() ; <full>.pop(<index>) ; <L>.pop(<end>) ; sum(<full>) / len(<full>)
    """),
    "b": forms("""
        <n> <order> <n> ; <s> <order> <s> ; <l> <order> <l> ; <n> == <b> ; <s> != <s>
        <n> <order> <F> <order> <n> ; <i> <order> <I> <order> 2 <order> <n> ; not <a>
        <b> and <b> ; <b> or <b> ; <b> and <b> or <b> ; <b> or <b> or <b> ; not <b> ; bool(<a>)
        <a> in <l> ; <a> not in <l> ; <s> in <s> ; <s> not in <s> ; <s> in <w> ; <a> in (<a>, <a>)
        <n> not in {1, 2} ; <i> in range(<few>, 9) ; <A> is None ; <A> is not None
        <A> is True ; <n> % 2 == 0 ; <n> % 2 == 1 ; <n> % <divisor> == 0 ; <n> > 0 ; <n> < 0
        len(<sized>) == 0 ; not len(<sized>) ; <l> == [] ; <s> == '' ; <b> == True ; any(<l>)
        all(<w>) ; <s>.startswith(<s>) ; <s>.endswith(('a', <s>)) ; <s>.isdigit() ; <s>.isalpha()
    """),
    "s": forms("""
        <s> + <s> ; <s> + str(<a>) + <s> ; <s> * <few> ; str(<a>) ; repr(<a>) ; <s> or <s>
        (<s> + 'xyz')[<index>] ; <s>[<slice>] ; <s>[::-1] ; <s>.upper() ; <s>.lower() ; <s>.title()
        <s>.strip() ; <s>.lstrip() ; <s>.rstrip(<s>) ; <s>.replace(<s>, <s>) ; <s>.capitalize()
        <s>.zfill(<few>) ; <s>.center(7, '*') ; <s>.removeprefix(<s>) ; <s>.join(<w>)
        <s>.join(<s>) ; max(<s>, <s>) ; min(<w> + ['m']) ; chr(97 + <few>) ; <W>[<end>]
        <s> if <test> else <s> ; f"<{<a>}>" ; f"{<a>}" ; f"{<a>}{<a>} {{}}" ; f"{<a>!r} {<a>!s:>6}"
        f"{<n>:.2f}" ; f"{<i>:03d}|{<n>:,}" ; f"{<s>:^7}{<b>:>5}" ; f"{<n>:.{<few>}f}" ; f"{<I>=}"
        f"{<f>:+.1%} {<a>}" ; format(<n>, '8.3g') ; "it's" + <s> ; <s> + '\\t\\\\"\\n'
    """),
    "l": forms("""
        [<n>, <n>, <n>] ; [<i>] ; <l> + <l> ; <l> * <few> ; [<n>] * <few> ; <few> * <l> ; list(<l>)
        <l>[<slice>] ; <l>[:] ; <l>[::-1] ; <l>.copy() ; sorted(<l>) ; sorted(<l>, reverse=True)
        list(<range>) ; list(reversed(<l>)) ; <l> or <l> ; <l> and <l> ; <G>[<end>]
        <l> if <test> else <l>
    """),
    "w": forms("""
        [<s>, <s>] ; <s>.split() ; <s>.split(',') ; <s>.split('a', 1) ; list(<s>) ; sorted(<w>)
        sorted(<s>) ; <w> + <w> ; <w>[<slice>] ; <s>.splitlines()
    """),
    "g": forms("[<L>, <L>] ; [<full>, <full>] ; [<full>] * 2 ; <g>[:] ; sorted(<g>)"),
    "a": forms("""
        <i> ; <f> ; <n> ; <b> ; <s> ; <l> ; <w> ; <g> ; <a> or <a> ; <a> and <a> ; [<n>, <s>, None]
        <a> and <a> or <a> ; <a> if <test> else <a> ; <b> and <a> ; <a> or <b>
    """),
}

PARTS = {
    "test": forms("<b> ; <b> ; <a>"),
    "order": forms("< ; <= ; > ; >= ; == ; !="),
    "few": forms("0 ; 1 ; 2 ; 3 ; (<i> % 4)"),
    "divisor": forms("2 ; 3 ; -3 ; (<i> or 5)"),
    "end": forms("0 ; -1 ; -(<i> % 2)"),
    "index": forms("0 ; 1 ; 2 ; -1 ; -2 ; -3 ; <i> % 3 ; <i> % 3 - 1 ; -(<i> % 3) ; <b>"),
    "bound": forms("0 ; 1 ; 2 ; 9 ; -1 ; -2 ; -9 ; <i> ; <few> + 1 ; -<few> ; None"),
    "slice": forms("<bound>: ; :<bound> ; <bound>:<bound> ; <bound>:<bound>:<divisor> ; ::2"),
    "sized": forms("<s> ; <l> ; <w>"),
    "full": forms("(<l> + [5, -6, 7]) ; [<n>, <n>, <n>]"),
    "range": forms("""
        range(<few>) ; range(<few>, <few>) ; range(1, <few> + 1) ; range(<few>, -1, -1)
        range(-2, <few>, <divisor>) ; range(len(<l>[:4])) ; range(5, 0, -2) ; range(0, 6, 2)
    """),
}
"""Holes that are filled without brackets, at any depth."""

STATEMENTS = forms("""
    print(<a>) ; print(<i>) ; print(<f>) ; print(<n>) ; print(<b>) ; print(<s>) ; print(<l>)
    print(<a>, <a>) ; print(<s>, <l>, <n>, sep='-') ; print(<L>, <l>, <L>) ; print()
    <I> = <i> ; <F> = <f> ; <B> = <b> ; <S> = <s> ; <L> = <full> ; <L> = <L> ; <A> = <a>
    <W> = <w> + ['z'] ; <G> = <g> ; <I> = <A> = <i> ; <L> = <L> = <full> ; <I>, <I> = <i>, <i>
    <A>, <S>, <L> = <a>, <s>, <L> ; <A>, <A> = (<l> + [0, 1])[:2]
    <L>[<end>], <L>[<end>] = <n>, <n>
    <I> += <i> ; <I> += 1 ; <I> -= <i> ; <I> *= <i> ; <I> //= <divisor> ; <I> %= <divisor>
    <I> **= <few> ; <F> /= <divisor> ; <F> += <n> ; <I> = <I> + <b> ; <S> += <s> ; <S> *= <few>
    <S> += str(<a>) ; <S> = <S> + <s> ; <L> += <l> ; <L> *= 2 ; <L> = <L> + <l> ; <W> += <s>
    <L>[<end>] = <n> ; <L>[<end>] += <n> ; <L>[<end>] //= <divisor> ; <G>[<end>][<end>] = <n>
    <G>[<end>] += <l> ; <W>[<end>] += <s> ; <L>.append(<n>) ; <L>.extend(<l>) ; <G>.append(<L>)
    <L>.insert(<few>, <n>) ; <L>.insert(<i> % 19 - 9, <n>) ; <L>.insert(-1, <n>) ; <L>.sort()
    <L>.sort(reverse=True) ; <L>.reverse() ; <W>.sort() ; <W>.append(<s>) ; <L>.pop() ; pass
    <L>.remove(<L>[<end>]) ; del <L>[<end>] ; <G>[<end>].append(<n>) ; <I> = <L>[<end>] = <i>
""")

RISKS = forms("""
    print(<l>[<i>]) ; print(<s>[3]) ; print(<l>[-4]) ; print(<n> / <few>) ; print(<i> % <few>)
    print(<A> + <A>) ; print(<A> * 2) ; print(-<A>) ; print(<A> < <A>) ; print(len(<A>))
    <A> += 1 ; <A> += <s> ; <A> += <A> ; print(int(<s>)) ; print(<l>.index(<n>)) ; print(<A>[0])
    <L>.remove(<n>) ; <L>[3] = <n> ; del <L>[<few>] ; print(max(<l>)) ; print(math.sqrt(<n>))
    <A>, <A> = <l> ; print(<A>.upper()) ; print(sum(<A>)) ; print(<s>.join(<A>)) ; <L>.clear()
    print(<A> in <A>) ; print(sorted(<A>)) ; print(round(<A>)) ; print(<l>[<A>]) ; <A>.append(1)
    print(abs(<A>)) ; print(<A>[1:]) ; print(<A> % 2 == 0) ; print(f"{<A>:>4}") ; print(<A>.pop())
    print(<A>.count(<A>)) ; print(min(<A>)) ; print(<A>[::-1]) ; print(list(range(<A> % 5)))
    print(<A> == <a>) ; print(<A> != <A>)
""")
"""Statements that often fail."""

LOOPS = {
    "for {} in <range>:": "i",
    "for {} in reversed(<range>):": "i",
    "for {} in <l>[:4]:": "a",
    "for {} in <L>:": "a",
    "for {} in <s>[:3]:": "s",
    "for {} in (<s>, <s>):": "s",
    "for {} in reversed(<L>):": "a",
    "for {}, {} in enumerate(<L>):": "ia",
    "for {}, {} in enumerate(<w>[:3], 1):": "is",
    "for {}, {} in zip(<L>, <s>):": "as",
}
"""With the kinds of their variables."""
