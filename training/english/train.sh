#!/usr/bin/env bash
# train.sh DATA [OUT [OPTION]...]: trains the built-in English model. models/README.md says what DATA holds.
#
# The word vectors are exported with Python unless VECTORS names a file of them. EN_CORE_WEB_LG is
# the folder of spaCy's en_core_web_lg 3.8.0; without it, micromamba fetches one from conda-forge.
# relabel.py is run unless RELABELLED names a folder called `relabelled` that it has filled.
set -euo pipefail
here=$(dirname "$0")
data=${1:?usage: train.sh DATA [OUT]} out=${2:-$here/../../models/english.livener}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

if [[ -z ${VECTORS:-} ]]; then
    if [[ -z ${EN_CORE_WEB_LG:-} ]]; then
        micromamba create --quiet --yes --prefix "$work/spacy" --no-deps -c conda-forge spacy-model-en_core_web_lg=3.8.0
        EN_CORE_WEB_LG=$work/spacy/en_core_web_lg/en_core_web_lg-3.8.0
    fi
    python3 -m venv "$work/python"
    "$work/python/bin/pip" install --quiet 'spacy==3.8.*' 'spacy-lookups-data==1.0.*'
    VECTORS=$work/vectors.txt
    "$work/python/bin/python" "$here/export_vectors.py" "$EN_CORE_WEB_LG" "$VECTORS"
fi

if [[ -z ${RELABELLED:-} ]]; then
    python3 -m venv "$work/torch"
    "$work/torch/bin/pip" install --quiet 'torch==2.13.*' 'transformers==5.27.*'
    RELABELLED=$work/relabelled
    "$work/torch/bin/python" "$here/relabel.py" "$data" "$RELABELLED"
fi

# The order of the files is part of the seed.
export LC_ALL=C
options=(--config "$here/config.toml" --vectors "$VECTORS" --out "$out")
for file in "$data"/gazetteers/*; do options+=(--gazetteer "$file"); done
for file in "$data"/text/*; do options+=(--text "$file"); done
# These two are used with their new labels only.
corpora=()
for file in "$data"/train/*; do
    [[ $file == */fewnerd.* || $file == */redocred.* ]] || corpora+=("$file")
done
livener=(cargo run --release --manifest-path "$here/../../Cargo.toml" --)
[[ -n ${LIVENER:-} ]] && livener=("$LIVENER")
"${livener[@]}" train "${corpora[@]}" "$data"/model-labelled/* "$RELABELLED"/* "${options[@]}" "${@:3}"
