# Writes this folder's files: Rscript make.R
library(tm)
counts <- matrix(c(2, 0, 1, 0, 3, 0, 1, 1, 4, 0, 2, 0), nrow = 3, byrow = TRUE,
                 dimnames = list(c("a", "b", "c"), c("apple", "null", "NA", "caf\u00e9")))
dtm <- as.DocumentTermMatrix(slam::as.simple_triplet_matrix(counts), weighting = weightTf)
save(dtm, file = "dtm.rda")
saveRDS(t(dtm), "tdm.rds")
saveRDS(counts, "matrix.rds")
saveRDS(weightTfIdf(dtm), "tfidf.rds")
write.csv(counts, "write_csv.csv")
write.csv2(counts, "write_csv2.csv")
write.table(counts, "write_table.tsv", sep = "\t")

library(Matrix)
library(quanteda)
saveRDS(as(counts, "CsparseMatrix"), "dgCMatrix.rds")
saveRDS(as(counts, "TsparseMatrix"), "dgTMatrix.rds")
saveRDS(as(counts, "RsparseMatrix"), "dgRMatrix.rds")
saveRDS(Matrix(counts, sparse = FALSE), "dgeMatrix.rds")
saveRDS(convert(as.dfm(counts), to = "stm"), "stm.rds")
write.table(counts, "write_table.txt")

speeches <- data.frame(
  doc_id = c("a", "b", "c"), text = c("The wheat and the barley", NA, "A tax on the wheat"),
  party = factor(c("red", "blue", "red")), day = as.Date(c("2020-01-02", "2020-02-03", "2020-03-04"))
)
saveRDS(speeches, "data_frame.rds")
saveRDS(setNames(speeches$text, speeches$doc_id), "character.rds")
speeches$text[2] <- ""
saveRDS(SimpleCorpus(DataframeSource(speeches)), "SimpleCorpus.rds")
saveRDS(VCorpus(DataframeSource(speeches)), "VCorpus.rds")

# quanteda notes the folder and the user in each object.
anonymous <- function(x) {
  attr(x, "meta")$system <- list()
  x
}
words <- tokens_remove(tokens_tolower(tokens(corpus(speeches))), c("the", "and", "a", "on"), padding = TRUE)
saveRDS(anonymous(corpus(speeches)), "quanteda_corpus.rds")
saveRDS(anonymous(words), "quanteda_tokens.rds")
saveRDS(anonymous(dfm(words, remove_padding = TRUE)), "quanteda_dfm.rds")
saveRDS(anonymous(dfm(words)), "quanteda_padded.rds")
saveRDS(as.list(tokens_remove(words, "")), "token_lists.rds")
saveRDS(as.list(setNames(speeches$text, speeches$doc_id)), "text_list.rds")
saveRDS(sapply(speeches$text[-2], tolower), "sapply.rds")
saveRDS(SimpleCorpus(VectorSource(speeches$text)), "numbered_corpus.rds")
saveRDS(convert(as.dfm(counts), to = "lda"), "lda.rds")
saveRDS(convert(as.dfm(counts), to = "stm")$documents, "stm_documents.rds")
