"""`tools practise`: a model widens its repertoire by trying tools out."""
