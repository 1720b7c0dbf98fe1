"""The model of Vyas, Niu and Carpuat (2018): pairwise word interaction (He and Lin 2016) across two languages."""
